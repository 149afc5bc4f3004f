//! Why an input was not taken, in words for the person who sent it.

use tollgate_events::WorkflowId;
use tollgate_workflows::Refusal;

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum Rejection {
    #[error(transparent)]
    Refused(#[from] Refusal),
    #[error(
        "Workflow {0} is already open for the same request or issue. Finish or cancel it first."
    )]
    Claimed(WorkflowId),
    #[error("That is too large to store. Shorten it.")]
    TooLarge,
    #[error("Tollgate has too much to do right now, and did not take this. Try again in a minute.")]
    Busy,
    #[error(
        "The disk of Tollgate's machine is nearly full, so it did not take this. Nothing is lost. Try again once someone has made room."
    )]
    DiskFull,
    #[error(
        "Workflow {workflow} is set aside: {cause}. `tollgate retry` gives it another try, and `tollgate cancel` ends it."
    )]
    SetAside { workflow: WorkflowId, cause: String },
    /// The input may or may not be in the log.
    #[error("Tollgate is stopping. Try again once it is back.")]
    Stopped,
}
