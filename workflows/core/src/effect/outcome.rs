//! What comes of an attempt.

use std::any::Any;
use std::fmt::{self, Debug};
use std::time::Duration;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use tollgate_events::run::{FailureKind, Usage};
use tollgate_text::{Text, english};

pub type Fallible<T> = Result<T, Failure>;

#[derive(Clone, Debug)]
pub struct Outcome<T = Output> {
    pub result: Fallible<T>,
    pub paid_call: Option<PaidCall>,
    /// Bulky texts to keep in the log, each with a name such as "prompt".
    pub evidence: Vec<(&'static str, String)>,
}

/// What a call can give. It passes through JSON only to have secrets taken out of its strings.
pub trait OutputValue: Any + Clone + Debug + Send + Sync + Serialize + DeserializeOwned {}

impl<T: Any + Clone + Debug + Send + Sync + Serialize + DeserializeOwned> OutputValue for T {}

/// The [`Call::Output`](super::Call::Output) of some call, on its way through the runtime.
#[derive(Debug)]
pub struct Output(Box<dyn AnyValue>);

/// Stands in for the output of a findable call that is no longer wanted, and has created nothing.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct NotDone;

trait AnyValue: Any + Debug + Send + Sync {
    fn boxed_clone(&self) -> Box<dyn AnyValue>;
    fn to_json(&self) -> Value;
    fn set_from_json(&mut self, json: Value) -> Result<(), serde_json::Error>;
}

#[derive(Clone, Debug, PartialEq)]
pub struct Failure {
    pub kind: FailureKind,
    /// What failed, on what, and what to do about it.
    pub message: Text,
    /// How long the service asked to be left alone.
    pub retry_after: Option<Duration>,
    /// Set if it is about the whole service, and not about this one request.
    pub outage: Option<Outage>,
    /// The request was sent and its answer never came, so the service may charge for it.
    pub is_cut_off: bool,
    /// Our credential is not allowed this, as while its single sign-on has lapsed. The service as a
    /// whole may be well, and only another attempt shows when it is allowed again.
    pub is_forbidden: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Outage {
    /// The service cannot be reached, or refuses our credential. A ping shows when that is over.
    Access,
    /// The key is refused by a server that may answer a ping without one.
    Key,
    /// Nothing is left to spend. Only a paid call shows when that is over.
    Quota,
}

/// A call to a model, with the exact request and answer as evidence.
#[derive(Clone, Debug, PartialEq)]
pub struct PaidCall {
    pub usage: Usage,
    pub prompt: String,
    pub reply: String,
}

impl<T: OutputValue> AnyValue for T {
    fn boxed_clone(&self) -> Box<dyn AnyValue> {
        Box::new(self.clone())
    }

    fn to_json(&self) -> Value {
        serde_json::json!(self)
    }

    fn set_from_json(&mut self, json: Value) -> Result<(), serde_json::Error> {
        serde_json::from_value(json).map(|value| *self = value)
    }
}

impl Output {
    pub fn new(value: impl OutputValue) -> Self {
        Self(Box::new(value))
    }

    pub fn get<T: OutputValue>(&self) -> Option<&T> {
        (&*self.0 as &dyn Any).downcast_ref()
    }

    /// Panics for another type. `port!` makes each output from its call's type, so none can come.
    #[track_caller]
    pub fn into_value<T: OutputValue>(self) -> T {
        assert!(self.get::<T>().is_some(), "{self:?} is no {}", std::any::type_name::<T>());
        *(self.0 as Box<dyn Any>).downcast().expect("its type has just been checked")
    }

    /// `change` says whether it has changed anything.
    pub(crate) fn change_as_json(
        &mut self,
        change: impl FnOnce(&mut Value) -> bool,
    ) -> Result<(), serde_json::Error> {
        let mut json = self.0.to_json();
        if change(&mut json) { self.0.set_from_json(json) } else { Ok(()) }
    }
}

impl Clone for Output {
    fn clone(&self) -> Self {
        Self(self.0.boxed_clone())
    }
}

impl<T> Outcome<T> {
    pub fn map<U>(self, change: impl FnOnce(T) -> U) -> Outcome<U> {
        let Self { result, paid_call, evidence } = self;
        Outcome { result: result.map(change), paid_call, evidence }
    }
}

impl<T> From<Fallible<T>> for Outcome<T> {
    fn from(result: Fallible<T>) -> Self {
        Self { result, paid_call: None, evidence: Vec::new() }
    }
}

impl Failure {
    pub fn new(kind: FailureKind, message: Text) -> Self {
        let (retry_after, outage, is_cut_off, is_forbidden) = Default::default();
        Self { kind, message, retry_after, outage, is_cut_off, is_forbidden }
    }

    pub fn permanent(message: Text) -> Self {
        Self::new(FailureKind::Permanent, message)
    }

    pub fn transient(message: Text) -> Self {
        Self::new(FailureKind::Transient, message)
    }

    pub fn unknown(message: Text) -> Self {
        Self::new(FailureKind::Unknown, message)
    }

    pub fn rate_limited(message: Text, retry_after: Option<Duration>) -> Self {
        Self { retry_after, ..Self::transient(message) }
    }

    pub fn is_permanent(&self) -> bool {
        self.kind == FailureKind::Permanent
    }

    /// For the failure of a read that goes before an effect, which leaves no doubt about that effect.
    pub fn before_it_began(mut self) -> Self {
        if self.kind == FailureKind::Unknown {
            self.kind = FailureKind::Transient;
        }
        self
    }

    pub fn forbidden(self) -> Self {
        Self { is_forbidden: true, ..self }
    }

    pub fn cut_off(self) -> Self {
        Self { is_cut_off: true, ..self }
    }

    pub fn because_of(self, outage: Outage) -> Self {
        Self { outage: Some(outage), ..self }
    }
}

/// In English, for logs and the command line. What may reach a chat passes on `message` itself.
impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&english(&self.message))
    }
}

impl std::error::Error for Failure {}
