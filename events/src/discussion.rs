//! What is said about a run. The statements of one run are one ordered record, numbered from 1.

use serde::{Deserialize, Serialize};

use crate::Digest;
use crate::run::Person;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Statement {
    pub author: Author,
    pub venue: Venue,
    pub text: String,
    /// What its files and attachments hold, and which could not be read. It is only for a model.
    pub attached: String,
    pub pictures: Vec<Digest>,
    /// It is meant for Tollgate, which has to act on it or say that it has not. Others are context.
    pub is_addressed: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Author {
    /// Only the words of a person with authority reach a model.
    Person {
        person: Person,
        has_authority: bool,
    },
    Agent,
    /// Tollgate itself says why a round has failed, or what the next one is for.
    Host,
}

/// Where something was said.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Venue {
    /// In the run's thread, as the message with this id.
    Thread { message: String },
    /// On a card, in a form, at a terminal, or in the course of the work.
    Run,
    /// In the discussion of the request that has created the run's issue.
    Request,
    /// In a comment on the run's issue.
    Issue,
    /// In a review of its pull request, or a comment there.
    Review,
}

impl Statement {
    /// Words of the agent or the host.
    pub fn of(author: Author, text: String) -> Self {
        let (attached, pictures, is_addressed) = Default::default();
        Self { author, venue: Venue::Run, text, attached, pictures, is_addressed }
    }

    pub fn person(&self) -> Option<&Person> {
        if let Author::Person { person, .. } = &self.author { Some(person) } else { None }
    }

    pub fn may_reach_a_model(&self) -> bool {
        !matches!(self.author, Author::Person { has_authority: false, .. })
    }
}
