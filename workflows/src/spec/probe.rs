//! The draft that `doctor` asks for, with the prompt, the schema and the check of a real request.

use std::collections::BTreeMap;

use tollgate_events::forge::{ForgeKind, Repo};
use tollgate_events::spec::{ModelChoice, Request, RequestKind};

use super::{Findings, Params, Spec, Stage};
use crate::effect::{AskModel, Reply};
use crate::{Discussion, Language, Refusal};

pub fn probe() -> Option<AskModel> {
    example().draft_call(None, &Discussion::default(), Language::default())
}

/// Fails if a request would not take this reply.
pub fn check_probe(reply: &Reply) -> Result<(), Refusal> {
    example().read_draft(reply, None, Language::default()).map(drop)
}

fn example() -> Spec {
    let Params { kind, fields, .. } =
        Params::new(RequestKind::Feat, "Show the version in the footer", BTreeMap::new());
    Spec {
        repo: Repo { forge: ForgeKind::Local, name: "example".into() },
        request: Request { kind, fields, model: ModelChoice::Configured },
        findings: Findings::default(),
        stage: Stage::Drafting,
        created: None,
        taken_through: 0,
        delivery: None,
        delivery_thread: None,
    }
}
