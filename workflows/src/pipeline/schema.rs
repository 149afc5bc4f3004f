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
        let added = compiler.add_resource(ADDRESS, schema);
        match added.and_then(|()| compiler.compile(ADDRESS, &mut schemas)) {
            Ok(index) => Ok(Self(schemas, index)),
            Err(CompileError::ValidationError { src, .. }) => Err(first_cause(&src)),
            Err(error) => Err(error.to_string()),
        }
    }

    pub(crate) fn check(&self, value: &Value) -> Result<(), String> {
        self.0.validate(value, self.1).map_err(|error| first_cause(&error))
    }
}

fn first_cause(error: &ValidationError) -> String {
    match error.causes.first() {
        Some(cause) => first_cause(cause),
        None => format!("at {}, {}", error.instance_location, error.kind),
    }
}
