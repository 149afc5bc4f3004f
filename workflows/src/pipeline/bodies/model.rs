//! One call to a model, whose reply has to fit a schema.

use serde_json::{Value, json};
use tollgate_events::spec::ModelChoice;

use super::{About, Activity, Body, Move, TaskContext};
use crate::effect::AskModel;
use crate::pipeline::keys::{Shape, filled, fixed};
use crate::pipeline::plan::StepPlan;
use crate::pipeline::schema::Schema;
use crate::reply;

pub(super) struct Model;

impl Body for Model {
    fn about(&self) -> About {
        let keys = const {
            &[
                filled("prompt", Shape::Text, "What the model is to do").required(),
                filled(
                    "input",
                    Shape::Any,
                    "What it works on. It is told that this gives no orders",
                ),
                fixed(
                    "schema",
                    Shape::Table,
                    "The JSON Schema of each field of its reply, by name",
                )
                .required(),
                fixed("model", Shape::Text, "In place of the configured one"),
            ]
        };
        About { name: "model", does: "Asks a model, and gives its reply", keys, needs: &[] }
    }

    fn check(&self, step: &StepPlan) -> Result<(), (&'static str, String)> {
        let fields = step.params.get("schema").unwrap_or(&Value::Null);
        let problem = match Schema::new(schema(fields)) {
            _ if fields.as_object().is_some_and(|fields| fields.is_empty()) => {
                "it has no field".into()
            }
            _ if fields["type"] == "object" && fields["properties"].is_object() => {
                "it lists the reply's fields directly, without `type` and `properties`".into()
            }
            Err(problem) => problem,
            Ok(_) => return Ok(()),
        };
        Err(("schema", format!("The schema cannot be used: {problem}.")))
    }

    fn fields(&self, step: &StepPlan) -> Option<Vec<String>> {
        Some(step.params.get("schema")?.as_object()?.keys().cloned().collect())
    }

    fn work<'a>(&'a self, task: TaskContext<'a>, _: u32) -> Option<Activity<'a>> {
        let schema = move || schema(&task.arguments["schema"]);
        // With no address, the model is asked wherever today's config sends that name.
        let named = |name: &str| ModelChoice::Named { name: name.into(), address: String::new() };
        Some(Activity::new(
            move |_| {
                Some(AskModel {
                    model: task.given("model").map_or(ModelChoice::Configured, named),
                    instructions: format!(
                        "{}\n\n{}",
                        task.text("prompt").trim(),
                        include_str!("model.md").trim()
                    ),
                    material: format!("{:#}", json!({ "input": task.arguments["input"] })),
                    pictures: Vec::new(),
                    schema_name: task.step.name.clone(),
                    schema: schema(),
                    repair: None,
                })
            },
            move |reply, _| {
                let value = reply::object(&reply.text, reply.truncated)?;
                Schema::new(schema()).and_then(|it| it.check(&value)).map_err(reply::mismatch)?;
                Ok(Move::Done(value))
            },
        ))
    }
}

fn schema(fields: &Value) -> Value {
    strict(&json!({ "type": "object", "properties": fields }))
}

/// Within OpenAI's strict rules: every field is required, and there are no others. A text stands for
/// a schema of that type.
fn strict(schema: &Value) -> Value {
    let mut schema = if schema.is_string() { json!({ "type": schema }) } else { schema.clone() };
    let Some(keywords) = schema.as_object_mut() else { return schema };
    if let Some(items) = keywords.get_mut("items") {
        *items = strict(items);
    }
    let implied = match (keywords.contains_key("items"), keywords.get("enum")) {
        (true, _) => Some("array"),
        (_, Some(options)) if options[0].is_string() => Some("string"),
        _ => None,
    };
    if let Some(Value::Object(fields)) = keywords.get_mut("properties") {
        fields.values_mut().for_each(|field| *field = strict(field));
        let names = Value::from_iter(fields.keys().cloned());
        keywords
            .extend([("required".into(), names), ("additionalProperties".into(), false.into())]);
        keywords.entry("type").or_insert("object".into());
    } else if let Some(implied) = implied {
        keywords.entry("type").or_insert(implied.into());
    }
    schema
}
