//! What the board meets after an upgrade.

use bincode::config::standard;
use tollgate_events::run::{Origin, Person, Place};
use tollgate_events::{Cause, Seq, Source, StoredEvent};
use tollgate_workflows::{Policy, text};

use super::*;

#[test]
fn a_step_that_is_recorded_again_as_a_message_has_not_begun_again() {
    let id = "01a2c197-be3f-713b-9b6b-f9dbe5047ee8".parse().unwrap();
    let origin = Origin { person: Person::system(), place: Place::Terminal, repo: None };
    let payload = bincode::serde::encode_to_vec(("Export", "plan", Status::Waiting), standard());
    let released =
        StoredEvent { name: "run.progressed".into(), version: 1, payload: payload.unwrap() };
    let progressed = |step| {
        RunEvent::Progressed { title: "Export".into(), step, status: Status::Waiting }.encode()
    };
    let mut board = Board::default();
    let mut since_after = |seq: u32, events| {
        let record = Record {
            workflow: id,
            kind: "delivery".into(),
            seq: Seq(seq),
            at: Timestamp(seq.into()),
            cause: Cause { source: Source::Clock, idempotency_key: None },
            events,
            attachments: Vec::new(),
        };
        board.apply(&record, &mut Vec::new()).unwrap();
        board.item(id, &Policy::default()).unwrap().since
    };
    assert_eq!(since_after(1, vec![RunEvent::Started { origin }.encode(), released]), Timestamp(1));
    assert_eq!(since_after(2, vec![progressed(text!(step_plan))]), Timestamp(1));
    assert_eq!(since_after(3, vec![progressed(text!(step_review))]), Timestamp(3));
}
