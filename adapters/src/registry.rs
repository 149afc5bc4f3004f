//! The list of forges and trackers. All other code reaches them through their descriptors, so a
//! new one takes its own folder and one line here. A forge also needs its `ForgeKind`.

use tollgate_events::forge::ForgeKind;

use crate::forge::{ForgeDescriptor, Server};
use crate::tracker::TrackerDescriptor;

/// The match is exhaustive, so a `ForgeKind` without its line does not compile.
macro_rules! forges {
    ($($kind:ident => $folder:ident,)*) => {
        pub const FORGES: &[ForgeKind] = &[$(ForgeKind::$kind),*];

        pub fn forge(kind: ForgeKind) -> &'static ForgeDescriptor {
            match kind {
                $(ForgeKind::$kind => &crate::$folder::DESCRIPTOR,)*
            }
        }
    };
}

forges! {
    Github => github,
    Gitlab => gitlab,
    Local => local,
}

pub static TRACKERS: &[&TrackerDescriptor] = &[&crate::plane::DESCRIPTOR];

/// Lists every forge but the local one.
pub fn hosted_forges() -> impl Iterator<Item = (ForgeKind, &'static Server)> {
    FORGES.iter().filter_map(|kind| Some((*kind, forge(*kind).server.as_ref()?)))
}

/// Lists the environment variables that hold a secret of any forge or tracker.
pub fn secret_variables() -> impl Iterator<Item = &'static str> {
    let of_forges = hosted_forges().flat_map(|(_, it)| [it.token_variable, it.webhook_variable]);
    of_forges.chain(TRACKERS.iter().flat_map(|it| it.secret_variables).copied())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_forges_key_is_the_stored_name_of_its_kind() {
        for kind in FORGES {
            assert_eq!(serde_json::json!(kind), forge(*kind).key);
        }
    }
}
