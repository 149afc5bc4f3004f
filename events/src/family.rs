//! How a typed event becomes a name, a version and a payload, and back.

use serde::{Deserialize, Serialize};

use crate::CodecError;

/// An event as the log holds it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct StoredEvent {
    pub name: String,
    pub version: u16,
    #[serde(with = "serde_bytes")]
    pub payload: Vec<u8>,
}

/// The events that share a prefix in their names.
pub trait Family: Sized {
    /// The name of every event in the family.
    const NAMES: &[&str];

    fn encode(&self) -> StoredEvent;

    /// `None` if the event belongs to another family.
    fn decode(stored: &StoredEvent) -> Result<Option<Self>, CodecError>;
}

/// Declares a [`Family`]. Events are found by name and version, so their order is free. The
/// derived serde form, `{"name": {fields}}`, serves the export only.
macro_rules! family {
    (
        $(#[$family_doc:meta])*
        pub enum $family:ident in $prefix:literal {
            $(
                $(#[$doc:meta])*
                $name:literal $version:literal => $variant:ident { $($field:ident: $type:ty),* $(,)? }
            ),* $(,)?
        }
    ) => {
        $(#[$family_doc])*
        #[derive(Clone, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
        pub enum $family {
            $($(#[$doc])* #[serde(rename = $name)] $variant { $($field: $type),* }),*
        }

        impl $crate::Family for $family {
            const NAMES: &[&str] = &[$($name),*];

            fn encode(&self) -> $crate::StoredEvent {
                match self {
                    $(Self::$variant { $($field),* } => $crate::StoredEvent {
                        name: $name.to_owned(),
                        version: $version,
                        payload: $crate::record::to_bytes(&($($field,)*)),
                    }),*
                }
            }

            fn decode(stored: &$crate::StoredEvent) -> Result<Option<Self>, $crate::CodecError> {
                match (stored.name.as_str(), stored.version) {
                    $(($name, $version) => {
                        let ($($field,)*): ($($type,)*) = $crate::record::from_bytes(&stored.payload)?;
                        Ok(Some(Self::$variant { $($field),* }))
                    })*
                    (name, _) if name.starts_with($prefix) => Err(stored.unknown()),
                    _ => Ok(None),
                }
            }
        }
    };
}
pub(crate) use family;

impl StoredEvent {
    /// The error for an event that this build has no type for.
    pub fn unknown(&self) -> CodecError {
        CodecError::UnknownEvent { name: self.name.clone(), version: self.version }
    }
}
