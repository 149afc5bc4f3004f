//! Replies that fit each of the model's schemas.

use serde_json::{Value, json};
use tollgate_fakes::Model;

/// Makes these the model's default replies.
pub fn script(model: &Model) {
    model.always("bounded_contexts", contexts(&["Ordering"]));
    model.always("similar_issues", json!({ "issues": [] }));
    model.always("feat_spec", feat());
    model.always("fix_spec", fix());
    model.always("refactor_spec", refactor());
    model.always("", "Yes.");
}

pub fn contexts(names: &[&str]) -> Value {
    let context = |name| json!({ "name": name, "confidence": 0.9, "reason": "It owns the data.", "definition": format!("All about {name}.") });
    json!({
        "summary": "Orders should be exportable.",
        "contexts": names.iter().map(context).collect::<Value>(),
        "search_terms": ["export_orders", "csv"],
    })
}

pub fn judged(number: u64, verdict: &str) -> Value {
    json!({ "issues": [{ "number": number, "verdict": verdict, "reason": "Both export orders." }] })
}

pub fn feat() -> Value {
    draft(
        "Export orders as CSV",
        json!({
            "goal": "Finance gets its figures without asking.",
            "use_cases": ["An accountant exports last month."],
            "new_features": ["An export button", "A date filter"],
            "constraints": ["At most 100,000 rows."],
            "additional_info": "",
        }),
    )
}

pub fn fix() -> Value {
    draft(
        "The export drops refunds",
        json!({
            "symptom": "Refunds are missing.",
            "reproduction": ["Refund an order.", "Export."],
            "expected": "They are listed.",
            "problems": [{ "problem": "The query filters them out.", "suggestion": "Drop the filter." }],
            "steps": steps(),
        }),
    )
}

pub fn refactor() -> Value {
    draft(
        "Stream the export",
        json!({
            "goals": [{ "as_is": "All rows are held in memory.", "to_be": "Rows are streamed." }],
            "constraints": ["The format stays."],
            "steps": steps(),
        }),
    )
}

/// A reply with one field replaced.
pub fn with(mut reply: Value, field: &str, value: impl Into<Value>) -> Value {
    reply[field] = value.into();
    reply
}

fn steps() -> Value {
    json!([{ "step": "Change the query.", "file": "src/export.rs" }, { "step": "Update the report.", "file": "src/imagined.rs" }])
}

fn draft(title: &str, own: Value) -> Value {
    let mut draft = with(own, "title", title);
    draft["about"] = json!("Finance copies orders by hand.");
    draft["domain_rules"] = json!(["An order never changes once paid."]);
    draft["acceptance_criteria"] = json!(["The file opens in a spreadsheet."]);
    with(draft, "open_questions", json!(["Which time zone?"]))
}
