//! The JSON Schema that a team has written for a model's reply.

use boon::{CompileError, Compiler, SchemaIndex, Schemas, SchemeUrlLoader, ValidationError};
use serde_json::Value;

/// Its errors are in English, and say where and what.
pub(crate) struct Schema(Schemas, SchemaIndex);

impl Schema {
    pub(crate) fn new(schema: Value) -> Result<Self, String> {
        const ADDRESS: &str = "tollgate:///schema";
        let (mut compiler, mut schemas) = (Compiler::new(), Schemas::new());
        // With no scheme registered, a `$ref` can read no file.
        compiler.use_loader(Box::new(SchemeUrlLoader::new()));
        compiler.add_resource(ADDRESS, schema).map_err(explain)?;
        let index = compiler.compile(ADDRESS, &mut schemas).map_err(explain)?;
        Ok(Self(schemas, index))
    }

    pub(crate) fn check(&self, value: &Value) -> Result<(), String> {
        self.0.validate(value, self.1).map_err(|error| first_cause(&error))
    }
}

fn explain(error: CompileError) -> String {
    match error {
        CompileError::ValidationError { src, .. } => first_cause(&src),
        other => other.to_string(),
    }
}

fn first_cause(error: &ValidationError) -> String {
    match error.causes.first() {
        Some(cause) => first_cause(cause),
        None => format!("at {}, {}", error.instance_location, error.kind),
    }
}
