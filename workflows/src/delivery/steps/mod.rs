//! A delivery's steps, in one file each: its call, and what follows from each outcome.

mod checks;
mod finish;
mod follow;
mod implement;
mod issue;
mod missed;
mod overlaps;
mod plan;
mod plan_card;
mod pull;
mod push;
mod question;
mod reply;
mod request;
mod reread;
mod round_start;
mod setup;
mod takeover;
mod turn;
mod validate;
mod verdict;
mod worktree;

pub use checks::RECHECK;
pub(super) use checks::form as stuck_form;
pub(super) use plan::{FEEDBACK_CHOICE, form as plan_form, on_answer as on_plan_answer};
pub(super) use question::{ANSWER_CHOICE, form as question_form};
pub(super) use reread::on_answer as on_issue_answer;
pub(crate) use setup::PLAN_ANYWAY;
pub(super) use setup::on_answer as on_setup_answer;
