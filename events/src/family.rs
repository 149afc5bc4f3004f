//! How a typed event becomes a name, a version and a payload, and back.
//!
//! To change an event, raise its version in its `family!`, and describe the version before in a
//! `conversions!`. A log keeps each event as it was written, and reading converts it.

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::CodecError;
use crate::record::{from_bytes, to_bytes};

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
    fn encode(&self) -> StoredEvent;

    /// Gives `None` if the event belongs to another family, or [is retired](StoredEvent::is_retired).
    fn decode(stored: &StoredEvent) -> Result<Option<Self>, CodecError>;
}

/// One version of one event. An export holds each event in the version that the log has.
pub(crate) struct Schema {
    pub(crate) name: &'static str,
    pub(crate) version: u16,
    pub(crate) to_json: fn(&[u8]) -> Result<Value, CodecError>,
    pub(crate) from_json: fn(Value) -> Result<Vec<u8>, serde_json::Error>,
}

impl Schema {
    pub(crate) const fn of<Fields: Serialize + DeserializeOwned>(
        name: &'static str,
        version: u16,
    ) -> Self {
        Self {
            name,
            version,
            to_json: |payload| Ok(serde_json::json!(from_bytes::<Fields>(payload)?)),
            from_json: |json| Ok(to_bytes(&serde_json::from_value::<Fields>(json)?)),
        }
    }
}

macro_rules! schema {
    ($name:literal $version:literal { $($(#[$attribute:meta])* $field:ident: $type:ty),* }) => {{
        #[derive(serde::Serialize, serde::Deserialize)]
        struct Fields { $($(#[$attribute])* $field: $type),* }
        $crate::family::Schema::of::<Fields>($name, $version)
    }};
}

/// Declares a [`Family`] with the present version of each event. Events are found by name and
/// version, so their order is free. A field's serde attribute sets its name in an export.
macro_rules! family {
    (
        $(#[$family_doc:meta])*
        pub enum $family:ident in $prefix:literal {
            $(
                $(#[$doc:meta])*
                $name:literal $version:literal => $variant:ident {
                    $($(#[$attribute:meta])* $field:ident: $type:ty),* $(,)?
                }
            ),* $(,)?
        }
    ) => {
        $(#[$family_doc])*
        #[derive(Clone, Debug, PartialEq)]
        pub enum $family {
            $($(#[$doc])* $variant { $($field: $type),* }),*
        }

        impl $family {
            pub(crate) const SCHEMAS: &[$crate::family::Schema] = &[$(
                $crate::family::schema!($name $version { $($(#[$attribute])* $field: $type),* })
            ),*];
        }

        impl $crate::Family for $family {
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
                    (name, _) if !name.starts_with($prefix) || stored.is_retired() => Ok(None),
                    _ => Self::convert(stored).map(Some),
                }
            }
        }
    };
}

/// Lists a family's older versions, each with its fields and the present event that it stands for.
macro_rules! conversions {
    (
        impl $family:ident {
            $($name:literal $version:literal { $($field:ident: $type:ty),* $(,)? } => $present:expr),* $(,)?
        }
    ) => {
        impl $family {
            pub(crate) const OLDER_SCHEMAS: &[$crate::family::Schema] =
                &[$($crate::family::schema!($name $version { $($field: $type),* })),*];

            pub(crate) fn convert(stored: &$crate::StoredEvent) -> Result<Self, $crate::CodecError> {
                $(if (stored.name.as_str(), stored.version) == ($name, $version) {
                    let ($($field,)*): ($($type,)*) = $crate::record::from_bytes(&stored.payload)?;
                    return Ok($present);
                })*
                Err(stored.unknown())
            }
        }
    };
}

pub(crate) use {conversions, family, schema};

impl StoredEvent {
    /// Whether it is an event of an older release that no longer changes any state.
    pub fn is_retired(&self) -> bool {
        crate::older::RETIRED.iter().any(|it| (it.name, it.version) == (&self.name, self.version))
    }

    /// The error for an event that this build has no type for.
    pub fn unknown(&self) -> CodecError {
        CodecError::UnknownEvent { name: self.name.clone(), version: self.version }
    }
}
