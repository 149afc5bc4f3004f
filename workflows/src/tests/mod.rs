//! The rules, each as a story told to a `Run`: `story` drives it and checks what must always
//! hold, with the help of `twin` and `wording`. `steps` is the vocabulary, and every other file
//! holds the rules of one subject.

mod attempts;
mod budget;
mod cancelling;
mod contexts;
mod conversation;
mod deadlines;
mod delivery;
mod disarming;
mod disarming_gitlab;
mod drafts;
mod errand;
mod escaping;
mod gates;
mod keys;
mod languages;
mod messages;
mod model;
mod outages;
mod parsing;
mod pipeline;
mod restores;
mod showing;
mod similar;
mod steps;
mod story;
mod triage;
mod twin;
mod walks;
mod wording;
