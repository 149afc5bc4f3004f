//! What needs no second process. The supervisor is tested through the binary, in `tests/e2e`, and
//! bubblewrap in `tests/peers`.

mod fixtures;
mod gemini;
mod inference;
mod model_errors;
mod output;
mod public;
mod registry;
mod view;
