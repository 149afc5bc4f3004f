//! The tracker: the team's list of things for people to do. An item that mentions an issue counts
//! as that issue's item, whoever made it. Each call gives the item's address.

use tollgate_events::forge::{IssueRef, Repo};

use super::port::port;

port! {
    pub trait Tracker for TrackerCall => Fallible;
    repeatable {
        /// Gives `None` if the issue has no item.
        fn complete_todo(CompleteTodo) -> Option<String>;
    }
    findable {
        fn add_todo / find_todo(AddTodo) -> String;
    }
}

/// Names the item of an issue.
#[derive(Clone, Debug)]
pub struct TodoRef {
    pub project: String,
    pub repo: Repo,
    pub issue: IssueRef,
}

/// Creates the item if there is none, and brings one that is done or cancelled back to Todo. An item
/// that people are working on stays as it is. Both texts are plain.
#[derive(Clone, Debug)]
pub struct AddTodo {
    pub todo: TodoRef,
    pub title: String,
    pub note: String,
}

#[derive(Clone, Debug)]
pub struct CompleteTodo {
    pub todo: TodoRef,
}
