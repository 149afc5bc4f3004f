//! The types that tie a call to its output, its class and its adapter's method.

use async_trait::async_trait;
use tollgate_events::run::Class;

use super::{Attempt, Effect, Failure, Outcome, Output, OutputValue};

/// Something that a workflow can ask of a port.
pub trait Call: Into<Effect> + 'static {
    type Output: OutputValue;
    const CLASS: Class;
    /// It calls a model, so it waits while a budget is used up.
    const IS_PAID: bool;
}

/// Whether the service behind an adapter can be used at all.
#[async_trait]
pub trait Health: Send + Sync + 'static {
    /// Its name in `/readyz`, if it stands for a service that can be down.
    fn part(&self) -> Option<&'static str> {
        None
    }

    /// A call that is cheap, free and changes nothing. Only an outage counts as down.
    async fn ping(&self) -> Result<(), Failure> {
        Ok(())
    }
}

/// An adapter as the dispatcher sees it, where `C` is the enum of one port's calls. An adapter
/// implements its port's trait, such as [`Tracker`](super::Tracker), and gets this one with it.
///
/// It makes single attempts and classifies their errors. It never retries, and sets no time limit.
///
/// ```
/// # use tollgate_core::effect::*;
/// struct List;
/// impl Health for List {}
///
/// #[async_trait::async_trait]
/// impl Tracker for List {
///     async fn add_todo(&self, _: &AddTodo, _: &Attempt) -> Fallible<String> { todo!() }
///     async fn find_todo(&self, _: &AddTodo, _: &Attempt) -> Fallible<Option<String>> { todo!() }
///     async fn complete_todo(&self, _: &CompleteTodo, _: &Attempt) -> Fallible<Option<String>> { todo!() }
/// }
/// ```
///
/// Without the look-up of a findable call, it does not compile:
///
/// ```compile_fail,E0046
/// # use tollgate_core::effect::*;
/// struct List;
/// impl Health for List {}
///
/// #[async_trait::async_trait]
/// impl Tracker for List {
///     async fn add_todo(&self, _: &AddTodo, _: &Attempt) -> Fallible<String> { todo!() }
///     async fn complete_todo(&self, _: &CompleteTodo, _: &Attempt) -> Fallible<Option<String>> { todo!() }
/// }
/// ```
#[async_trait]
pub trait Adapter<C>: Health {
    async fn perform(&self, call: &C, attempt: &Attempt) -> Outcome;

    /// What an earlier attempt at a findable call has created, if anything.
    async fn find(&self, call: &C, attempt: &Attempt) -> Result<Option<Output>, Failure>;
}

/// Declares a port: the trait that its adapters implement, and the enum of its calls. The sections
/// are the calls' classes. A findable call names two methods, of which the second is its look-up.
macro_rules! port {
    (
        $(#[$port_doc:meta])*
        pub trait $port:ident for $calls:ident $(with $field:ident: $field_type:ty)? => $result:ident;
        $(repeatable { $($(#[$r_doc:meta])* fn $r_fn:ident($r:ident) -> $r_out:ty;)* })?
        $(paid { $($(#[$p_doc:meta])* fn $p_fn:ident($p:ident) -> $p_out:ty;)* })?
        $(findable { $($(#[$f_doc:meta])* fn $f_fn:ident / $find:ident($f:ident) -> $f_out:ty;)* })?
        $(once { $($(#[$o_doc:meta])* fn $o_fn:ident($o:ident) -> $o_out:ty;)* })?
    ) => {
        $crate::effect::port::port!(@items $(#[$port_doc])* $port $calls $result
            [$($field: $field_type)?]
            all {
                $($($(#[$r_doc])* Repeatable false $r_fn($r) -> $r_out;)*)?
                $($($(#[$p_doc])* Repeatable true $p_fn($p) -> $p_out;)*)?
                $($($(#[$f_doc])* Findable false $f_fn($f) -> $f_out;)*)?
                $($($(#[$o_doc])* Once false $o_fn($o) -> $o_out;)*)?
            }
            found { $($($find($f) -> $f_out;)*)? }
        );
    };
    (
        @items $(#[$port_doc:meta])* $port:ident $calls:ident $result:ident $accessor:tt
        all { $($(#[$doc:meta])* $class:ident $is_paid:literal $method:ident($call:ident) -> $output:ty;)* }
        found { $($find:ident($found:ident) -> $found_output:ty;)* }
    ) => {
        $(#[$port_doc])*
        #[async_trait::async_trait]
        pub trait $port: $crate::effect::Health {
            $(
                $(#[$doc])*
                async fn $method(&self, call: &$call, attempt: &$crate::effect::Attempt)
                    -> $crate::effect::$result<$output>;
            )*
            $(
                /// What an earlier attempt at this call has created, if anything.
                async fn $find(&self, call: &$found, attempt: &$crate::effect::Attempt)
                    -> $crate::effect::Fallible<Option<$found_output>>;
            )*
        }

        #[derive(Clone, Debug)]
        #[allow(clippy::large_enum_variant)]
        pub enum $calls {
            $($call($call)),*
        }

        $crate::effect::port::port!(@accessor $calls $accessor $($call)*);

        $(
            impl $crate::effect::Call for $call {
                type Output = $output;
                const CLASS: tollgate_events::run::Class = tollgate_events::run::Class::$class;
                const IS_PAID: bool = $is_paid;
            }

            impl From<$call> for $crate::effect::Effect {
                fn from(call: $call) -> Self {
                    Self::$port($calls::$call(call))
                }
            }
        )*

        #[async_trait::async_trait]
        impl<T: $port> $crate::effect::Adapter<$calls> for T {
            async fn perform(&self, call: &$calls, attempt: &$crate::effect::Attempt)
                -> $crate::effect::Outcome
            {
                match call {
                    $($calls::$call(call) => {
                        let outcome: $crate::effect::Outcome<$output> =
                            $port::$method(self, call, attempt).await.into();
                        outcome.map($crate::effect::Output::new)
                    })*
                }
            }

            async fn find(&self, _call: &$calls, _attempt: &$crate::effect::Attempt)
                -> $crate::effect::Fallible<Option<$crate::effect::Output>>
            {
                $(if let $calls::$found(call) = _call {
                    return Ok($port::$find(self, call, _attempt).await?.map($crate::effect::Output::new));
                })*
                Ok(None)
            }
        }
    };
    (@accessor $calls:ident [] $($call:ident)*) => {};
    (@accessor $calls:ident [$field:ident: $type:ty] $($call:ident)*) => {
        impl $calls {
            pub fn $field(&self) -> &$type {
                match self {
                    $(Self::$call(call) => &call.$field),*
                }
            }
        }
    };
}

pub(super) use port;
