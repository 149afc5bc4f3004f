//! The keys of a template, but for those of bodies, and the JSON Schema that follows from them.

use serde_json::{Value, json};
use strum::VariantNames;

use crate::pipeline::bodies;
use crate::pipeline::keys::{Key, Shape, filled, fixed};
use crate::pipeline::triggers::FactKind;

const MAX_ITEMS: u64 = 10_000;
const MAX_PARALLEL: u64 = 32;

pub(super) const TOP: &[Key] = &[
    fixed("description", Shape::Text, "One line for lists"),
    fixed("enabled", Shape::Flag, "With false, its triggers fire only if the config enables it"),
    fixed(
        "parallel",
        Shape::Count(MAX_PARALLEL),
        "How many effects a run has under way at once. 8 unless given",
    ),
    fixed(
        "secret_env",
        Shape::Text,
        "The environment variable with the secret of its webhook and its signals",
    ),
    fixed("inputs", Shape::Table, "What a run is given"),
    fixed("reducers", Shape::Table, "How the writes to a key are merged"),
    fixed("worktrees", Shape::Table, "The worktrees that agents and scripts can share"),
    fixed("steps", Shape::Table, "Each is a table such as [steps.start]").required(),
];

pub(super) const TYPES: &[&str] = &["string", "integer", "number", "boolean", "list", "table"];

pub(super) const INPUT: &[Key] = &[
    fixed("type", Shape::OneOf(TYPES), "`string` unless given"),
    fixed("default", Shape::Any, "Without one, it has to be given"),
    fixed("description", Shape::Text, "For whoever runs it"),
];

pub(super) const REDUCER: Key = fixed(
    "reducer",
    Shape::OneOf(&["override", "append", "merge_lists", "merge_maps", "sum"]),
    "How writes are merged",
);

pub(super) const WORKTREE: &[Key] = &[
    fixed("writable", Shape::Flag, "Without it, every change is discarded after each step"),
    filled("branch", Shape::Text, "The default branch unless given"),
    filled("pr", Shape::Count(u64::MAX), "The number of a pull request, in place of a branch"),
];

const KINDS: &[&str] = &["trigger", "listen", "join", "router", "for_each", "terminal"];
pub(super) const KIND: Key =
    fixed("kind", Shape::OneOf(KINDS), "When it runs. `listen` unless given");
pub(super) const AFTER: Key =
    fixed("after", Shape::Names, "Without it, nothing leads to this step and it never runs")
        .required();

const WITH_BODY: &[Key] = &[
    fixed("body", Shape::Text, "What it does"),
    fixed("save", Shape::Name, "The key that it writes. Its own name unless given"),
    fixed("retry", Shape::Table, "As in { times = 3, delay = \"10s\", backoff = \"exponential\" }"),
    fixed("timeout", Shape::Span, "For each try"),
    fixed("continue_on_fail", Shape::Flag, "Keep its error in `errors`, and go on"),
];

pub(super) const RETRY: &[Key] = &[
    fixed("times", Shape::Count(100), "How often it is tried again").required(),
    fixed("delay", Shape::Span, "The first pause. 10 s unless given"),
    fixed("backoff", Shape::OneOf(&["linear", "exponential"]), "`exponential` unless given"),
];

const FOR_EACH: &[Key] = &[
    fixed("items", Shape::Expression, "An expression that gives a list").required(),
    fixed("as", Shape::Name, "The name of each item. `item` unless given"),
    fixed("parallel", Shape::Count(MAX_PARALLEL), "How many items run at once. 4 unless given"),
    fixed("max_items", Shape::Count(MAX_ITEMS), "More is a failure. 1,000 unless given"),
];

const ROUTER: &[Key] = &[
    fixed("routes", Shape::List, "As in [{ when = \"size > 10\", to = \"review\" }]").required(),
    fixed("default", Shape::Names, "The steps to go on with if no route's condition holds, or []")
        .required(),
];

pub(super) const ROUTE: &[Key] = &[
    fixed("when", Shape::Expression, "A condition").required(),
    fixed("to", Shape::Names, "The steps to go on with").required(),
];

pub(super) const TERMINAL: &[Key] = &[
    filled("text", Shape::Text, "The run's outcome, in a line"),
    filled("result", Shape::Any, "What a calling pipeline gets. The whole state unless given"),
    fixed("fail", Shape::Flag, "The run fails here, with `text` as the cause"),
];

const FIRED: &[Key] = &[
    fixed("when", Shape::Expression, "A condition on `event`"),
    filled("inputs", Shape::Table, "The run's inputs, from `event`"),
    filled("repo", Shape::Text, "The run's repository, if it is not the event's or the only one"),
];

const MISSED: Key = fixed(
    "missed",
    Shape::OneOf(&["once", "skip", "all"]),
    "For the times when Tollgate was down. `once` unless given",
);

pub(super) fn events() -> Vec<&'static str> {
    [&["manual", "cron", "interval", "webhook"], FactKind::VARIANTS].concat()
}

pub(super) fn of_trigger(on: &str) -> Vec<Key> {
    let own = match on {
        "cron" => vec![
            fixed("cron", Shape::Text, "Five fields, as in \"0 9 * * MON-FRI\"").required(),
            fixed("timezone", Shape::Text, "As in \"Asia/Seoul\". UTC unless given"),
            MISSED,
        ],
        "interval" => {
            vec![fixed("every", Shape::Span, "The time between two runs").required(), MISSED]
        }
        "webhook" => {
            vec![filled("dedupe", Shape::Text, "The idempotency key, from `event`")]
        }
        "message" => vec![fixed("channel", Shape::Text, "The channel's id").required()],
        "budget_threshold" => {
            vec![fixed("percent", Shape::Count(100), "Of the day's budget").required()]
        }
        _ => Vec::new(),
    };
    let fired = if on == "manual" { &[] } else { FIRED };
    [&[KIND, fixed("on", Shape::Text, "What starts a run").required()], fired, &own].concat()
}

/// Of any kind but a trigger, without those of its body.
pub(super) fn of_kind(kind: &str) -> Vec<Key> {
    let own = match kind {
        "router" => ROUTER.into(),
        "terminal" => TERMINAL.into(),
        "for_each" => [WITH_BODY, FOR_EACH].concat(),
        _ => WITH_BODY.into(),
    };
    [vec![KIND, AFTER], own].concat()
}

/// For editors. It knows keys and shapes; only `pipeline check` follows the graph.
pub fn json_schema() -> Value {
    let table = |keys: &[Key], pinned: Value| {
        let mut properties: Value = keys.iter().map(|key| (key.name, key.schema())).collect();
        let mut required =
            Vec::from_iter(keys.iter().filter(|it| it.is_required).map(|it| it.name));
        for (name, schema) in pinned.as_object().into_iter().flatten() {
            properties[name] = schema.clone();
            if schema.get("const").is_some() && !required.contains(&name.as_str()) {
                required.push(name);
            }
        }
        json!({ "type": "object", "properties": properties, "required": required, "additionalProperties": false })
    };
    let each = |schema: Value| json!({ "type": "object", "additionalProperties": schema });
    let is = |name: &str| json!({ "const": name });

    let trigger = |on| table(&of_trigger(on), json!({ "kind": is("trigger"), "on": is(on) }));
    let mut steps = Vec::from_iter(events().into_iter().map(trigger));
    let routes = json!({ "type": "array", "items": table(ROUTE, json!({})) });
    steps.push(table(&of_kind("router"), json!({ "kind": is("router"), "routes": routes })));
    steps.push(table(&of_kind("terminal"), json!({ "kind": is("terminal") })));
    steps.push(table(&[KIND, AFTER], json!({ "kind": is("join") })));
    for about in bodies::ALL.map(|body| body.about()) {
        let (body, retry) = (
            json!({ "const": about.name, "description": about.does }),
            json!({ "$ref": "#/definitions/retry" }),
        );
        for (kind, is_kind) in
            [("listen", json!({ "enum": ["listen", "join"] })), ("for_each", is("for_each"))]
        {
            let keys = [&of_kind(kind), about.keys].concat();
            steps.push(table(&keys, json!({ "kind": is_kind, "body": body, "retry": retry })));
        }
    }
    let mut schema = table(
        TOP,
        json!({
            "inputs": each(table(INPUT, json!({}))),
            "reducers": each(REDUCER.schema()),
            "worktrees": each(table(WORKTREE, json!({}))),
            "steps": each(json!({ "anyOf": steps })),
        }),
    );
    schema["$schema"] = "http://json-schema.org/draft-07/schema#".into();
    schema["title"] = "A Tollgate pipeline".into();
    schema["definitions"] = json!({ "retry": table(RETRY, json!({})) });
    schema
}
