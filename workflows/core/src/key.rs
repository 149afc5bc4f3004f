//! The text form of a workflow's work and gates, which the log holds.

use std::fmt::Display;

/// An enum that is written as a name, with `/` before each of its values. That text is a stored
/// format. Keys that start with `post/`, `edit/`, `kin/` or `tell/` belong to [`Run`](crate::Run).
pub trait Key: Display + Sized {
    fn parse(text: &str) -> Option<Self>;
}

/// A value in a [`Key`].
pub trait KeyPart: Sized {
    /// `None` leaves the part out, which only the last can do.
    fn write(&self) -> Option<String>;
    fn read(part: Option<&str>) -> Option<Self>;
}

macro_rules! plain_parts {
    ($($type:ty),*) => {$(
        impl KeyPart for $type {
            fn write(&self) -> Option<String> {
                Some(self.to_string())
            }

            fn read(part: Option<&str>) -> Option<Self> {
                part?.parse().ok()
            }
        }
    )*};
}

plain_parts!(u32, u64, usize, String);

impl<T: KeyPart> KeyPart for Option<T> {
    fn write(&self) -> Option<String> {
        self.as_ref()?.write()
    }

    fn read(part: Option<&str>) -> Option<Self> {
        part.map_or(Some(None), |_| T::read(part).map(Some))
    }
}

/// Declares a [`Key`]. With `"comment" => Comment { round: u32 }`, the text is `comment/3`.
#[macro_export]
macro_rules! keys {
    (
        $(#[$doc:meta])*
        $visibility:vis enum $key:ident {
            $($(#[$variant_doc:meta])* $name:literal => $variant:ident $({ $($part:ident: $type:ty),* })?),* $(,)?
        }
    ) => {
        $(#[$doc])*
        #[derive(Clone, Debug, PartialEq)]
        $visibility enum $key {
            $($(#[$variant_doc])* $variant $({ $($part: $type),* })?),*
        }

        impl std::fmt::Display for $key {
            fn fmt(&self, _f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                match *self {
                    $(Self::$variant $({ $(ref $part),* })? => {
                        _f.write_str($name)?;
                        $($(if let Some(part) = $crate::KeyPart::write($part) {
                            write!(_f, "/{part}")?;
                        })*)?
                        Ok(())
                    })*
                }
            }
        }

        impl $crate::Key for $key {
            fn parse(text: &str) -> Option<Self> {
                let mut parts = text.split('/');
                let _name = parts.next()?;
                $(if _name == $name {
                    let key = Self::$variant $({ $($part: $crate::KeyPart::read(parts.next())?),* })?;
                    return parts.next().is_none().then_some(key);
                })*
                None
            }
        }
    };
}
