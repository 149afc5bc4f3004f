//! Properties of what is read from outside: a button's ticket and a model's reply.

use proptest::collection::vec;
use proptest::prelude::*;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};
use tollgate_cases::{cases, text};
use tollgate_events::Revision;

use super::steps;
use crate::{Ticket, reply};

#[derive(Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Written {
    title: String,
    #[schemars(length(max = 3))]
    items: Vec<String>,
}

fn any_json() -> impl Strategy<Value = Value> {
    let leaf = prop_oneof![Just(Value::Null), any::<i64>().prop_map_into(), text().prop_map_into()];
    leaf.prop_recursive(3, 8, 3, |inner| vec(inner, 0..3).prop_map_into())
}

proptest! {
    #![proptest_config(cases(256))]

    #[test]
    fn a_ticket_reads_back(id: u128, revision: u32, gate in text()) {
        let workflow = format!("{id:032x}").parse().unwrap();
        let digest = revision.is_multiple_of(2).then(|| tollgate_events::Digest::of(&gate).short());
        let ticket = Ticket { workflow, gate, revision: Revision(revision), digest };
        prop_assert_eq!(ticket.to_string().parse(), Ok(ticket));
    }

    #[test]
    fn a_text_is_a_ticket_only_with_an_id_and_a_revision(
        id in prop_oneof!["[0-9a-f]{31,33}", text()],
        revision in prop_oneof!["-?[0-9]{1,11}", "[^0-9+]{0,3}"],
    ) {
        let fits = id.len() == 32
            && id.chars().all(|c| c.is_ascii_hexdigit())
            && revision.parse::<u64>().is_ok_and(|number| number < 1 << 32);
        prop_assert_eq!(format!("{id} {revision} draft").parse::<Ticket>().is_ok(), fits);
    }

    #[test]
    fn a_reply_is_taken_exactly_if_it_fits_its_schema(
        title in prop_oneof![text().prop_map_into(), any_json()],
        items in prop_oneof![vec(text(), 0..6).prop_map_into(), any_json()],
        extra in prop::bool::weighted(0.1),
    ) {
        let mut sent = json!({ "title": title, "items": items });
        if extra {
            sent["approved"] = json!(true);
        }
        let texts = |all: &Vec<Value>| all.iter().map(|it| Some(it.as_str()?.into())).collect();
        let items = sent["items"].as_array().filter(|all| all.len() <= 3).and_then(texts);
        let fitting = sent["title"].as_str().zip(items).filter(|_| !extra);
        let expected = fitting.map(|(title, items)| Written { title: title.into(), items });
        prop_assert_eq!(reply::parse(&steps::reply(&sent)).ok(), expected);
    }

    #[test]
    fn anything_else_is_refused_in_few_words(
        sent in prop_oneof![
            text(),
            any_json().prop_map(|value| value.to_string()),
            text().prop_map(|name| json!({ name.repeat(99): 1 }).to_string()),
            (0..9_000usize).prop_map(|depth| format!("{{\"items\":{}", "[".repeat(depth))),
        ],
    ) {
        let refusal = reply::parse::<Written>(&steps::reply(sent)).unwrap_err();
        prop_assert!(refusal.to_string().chars().count() < 600);
    }
}
