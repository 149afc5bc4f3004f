//! Rendering prompts and issue bodies.

use minijinja::syntax::SyntaxConfig;
use minijinja::value::Serde;
use minijinja::{Environment, UndefinedBehavior};

/// Stops a template that loops without end.
const FUEL: u64 = 200_000;

/// A value that the template uses and `values` lacks is an error.
pub(crate) fn render(source: &str, values: &serde_json::Value) -> Result<String, minijinja::Error> {
    let mut environment = Environment::new();
    environment.set_syntax(SyntaxConfig::builder().trim_blocks(true).build()?);
    environment.set_undefined_behavior(UndefinedBehavior::Strict);
    environment.set_fuel(Some(FUEL));
    Ok(environment.render_named_str("template", source, Serde(values))?.trim().to_owned())
}
