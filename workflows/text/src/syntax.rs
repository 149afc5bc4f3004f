//! Which messages a catalogue has, and which arguments each takes. The build script and the tests
//! both use this.

use std::collections::BTreeSet;

use fluent_syntax::ast::{Entry, Expression, InlineExpression, Pattern, PatternElement};
use fluent_syntax::parser::parse;

pub(crate) fn messages(source: &str) -> Result<Vec<(&str, BTreeSet<&str>)>, String> {
    let resource = parse(source).map_err(|(_, errors)| {
        let line = |start| source.get(..start).map_or(0, |before: &str| before.lines().count());
        String::from_iter(errors.iter().map(|it| format!("line {}: {it}. ", line(it.pos.start))))
    })?;
    let message = |entry| match entry {
        Entry::Message(message) => Some((message.id.name, arguments(&message.value?))),
        _ => None,
    };
    Ok(resource.body.into_iter().filter_map(message).collect())
}

fn arguments<'a>(pattern: &Pattern<&'a str>) -> BTreeSet<&'a str> {
    let mut names = BTreeSet::new();
    for element in &pattern.elements {
        let PatternElement::Placeable { expression } = element else { continue };
        let (Expression::Inline(value) | Expression::Select { selector: value, .. }) = expression;
        if let InlineExpression::VariableReference { id } = value {
            names.insert(id.name);
        }
        if let Expression::Select { variants, .. } = expression {
            names.extend(variants.iter().flat_map(|variant| arguments(&variant.value)));
        }
    }
    names
}
