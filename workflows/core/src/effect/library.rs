//! The team's pages and designs, as a conversation reads them. Somebody is waiting, so a rate limit
//! of more than some seconds is a permanent failure, which says when to ask again.

use serde::{Deserialize, Serialize};
use tollgate_events::Digest;
use tollgate_events::conversation::SeenFile;

use super::port::port;

port! {
    pub trait Pages for PagesCall => Fallible;
    repeatable {
        fn search_pages(SearchPages) -> Reading;
        fn read_page(ReadPage) -> Reading;
    }
}

port! {
    pub trait Designs for DesignsCall => Fallible;
    repeatable {
        fn read_design(ReadDesign) -> Reading;
    }
}

#[derive(Clone, Debug)]
pub struct SearchPages {
    pub words: String,
}

/// Reads a page or a database.
#[derive(Clone, Debug)]
pub struct ReadPage {
    pub id: String,
}

#[derive(Clone, Debug)]
pub struct ReadDesign {
    pub file: String,
    pub node: String,
}

/// What has been read for a model.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Reading {
    /// The title of a page or a design.
    pub title: String,
    /// It says itself what was left out.
    pub text: String,
    pub picture: Option<Digest>,
    pub files: Vec<SeenFile>,
}
