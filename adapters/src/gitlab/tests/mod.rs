//! What only GitLab has, against the strict fake. `forge::contract` has the rest.

mod access;
mod account;
mod boundary;
mod limits;
mod pipelines;
mod statuses;
mod webhook;
mod writing;

use tollgate_fakes::gitlab::{self as fake, Role, TOKEN_LOGIN};

use super::*;
use crate::forge::contract::{Fixture, gitlab, strings};
use crate::forge::harness::{BRANCH, TRUNK, assert_refused};
use crate::forge::{CommentsApi, IssuesApi, ItemsApi, RelationsApi, RunsApi};
