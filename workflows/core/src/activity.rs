//! One piece of work in full: its call, and what follows from each way that the call can end.

use std::time::Duration;

use tollgate_events::Text;
use tollgate_events::run::{Choice, Class};

use crate::effect::{Call, Effect, Failure, ForgeNews, LookAgain, Output};
use crate::{Context, Refusal};

type Rule<'a, P, In, Out> = Box<dyn FnOnce(In, &Context<P>) -> Out + 'a>;

/// It is made afresh from the state whenever [`Run`](crate::Run) needs a part of it, so making one
/// has to be cheap. `P` is the policy, and `R` is what its rules give: commands, for a workflow.
pub struct Activity<'a, P, R> {
    pub(crate) traits: Traits,
    pub(crate) call: Rule<'a, P, (), Option<Effect>>,
    pub(crate) on_output: Rule<'a, P, Output, Result<R, Refusal>>,
    pub(crate) on_failure: Option<Rule<'a, P, GivenUp, Option<R>>>,
    pub(crate) fallback: Option<(Choice, Rule<'a, P, (), R>)>,
    pub(crate) look_again: Option<Rule<'a, P, (), LookAgain>>,
    pub(crate) on_news: Option<Rule<'a, P, ForgeNews, Result<R, Refusal>>>,
}

/// What can be said of an activity without running any of its rules.
pub(crate) struct Traits {
    pub(crate) class: Class,
    pub(crate) is_paid: bool,
    pub(crate) outlasts_outage: bool,
    pub(crate) time_limit: Option<Duration>,
    pub(crate) name: Option<Text>,
    pub(crate) if_not_done: Option<Text>,
}

/// Work whose tries are used up, or that has failed for good.
pub struct GivenUp {
    pub failure: Failure,
    /// It creates something, and one of its attempts may have.
    pub is_unsure: bool,
}

impl<'a, P: 'a, R: 'a> Activity<'a, P, R> {
    /// If `on_output` refuses a model's reply, the model is asked once more. Any other refusal is a
    /// permanent failure.
    pub fn new<C: Call>(
        call: impl FnOnce(&Context<P>) -> Option<C> + 'a,
        on_output: impl FnOnce(C::Output, &Context<P>) -> Result<R, Refusal> + 'a,
    ) -> Self {
        let (time_limit, name, if_not_done) = Default::default();
        let (class, is_paid) = (C::CLASS, C::IS_PAID);
        Self {
            traits: Traits { class, is_paid, outlasts_outage: true, time_limit, name, if_not_done },
            call: Box::new(|(), context| call(context).map(Into::into)),
            on_output: Box::new(|output, context| on_output(output.into_value(), context)),
            on_failure: None,
            fallback: None,
            look_again: None,
            on_news: None,
        }
    }

    /// How to go on without this work. If the rule gives `None`, a person is asked.
    pub fn on_failure(mut self, rule: impl FnOnce(GivenUp, &Context<P>) -> Option<R> + 'a) -> Self {
        self.on_failure = Some(Box::new(rule));
        self
    }

    /// A further choice beside Retry and Cancel, when a person is asked about its failure.
    pub fn fallback(mut self, choice: Choice, rule: impl FnOnce(&Context<P>) -> R + 'a) -> Self {
        self.fallback = Some((choice, Box::new(|(), context| rule(context))));
        self
    }

    /// Each attempt looks at the forge first, once it has its slot. If there is news, the call is not
    /// made and `on_news` decides. Work that is still pending after that starts again.
    pub fn unless_news(
        mut self,
        look: impl FnOnce(&Context<P>) -> LookAgain + 'a,
        on_news: impl FnOnce(ForgeNews, &Context<P>) -> Result<R, Refusal> + 'a,
    ) -> Self {
        self.look_again = Some(Box::new(|(), context| look(context)));
        self.on_news = Some(Box::new(on_news));
        self
    }

    /// The notice for a findable call that a Cancel has overtaken before it created anything.
    pub fn if_not_done(mut self, notice: Text) -> Self {
        self.traits.if_not_done = Some(notice);
        self
    }

    /// What follows "Failed while", if that is not the workflow's present step.
    pub fn named(mut self, name: Text) -> Self {
        self.traits.name = Some(name);
        self
    }

    /// Work usually waits for a service that is down. With this, its failure rule comes first.
    pub fn fails_in_outage(mut self) -> Self {
        self.traits.outlasts_outage = false;
        self
    }

    /// It replaces the port's time limit. Work that runs into it is given up.
    pub fn time_limit(mut self, limit: Option<Duration>) -> Self {
        self.traits.time_limit = limit;
        self
    }

    /// Makes a repeatable call one that only a person may repeat.
    pub fn once_if(mut self, is_once: bool) -> Self {
        if is_once && self.traits.class == Class::Repeatable {
            self.traits.class = Class::Once;
        }
        self
    }

    /// Passes what each of its rules gives through `next`.
    pub fn map<S>(self, next: impl Fn(R, &Context<P>) -> S + Copy + 'a) -> Activity<'a, P, S> {
        let Self { traits, call, on_output, on_failure, fallback, look_again, on_news } = self;
        Activity {
            traits,
            call,
            look_again,
            on_news: on_news.map(|rule| -> Rule<P, _, _> {
                Box::new(move |news, it| Ok(next(rule(news, it)?, it)))
            }),
            on_output: Box::new(move |output, it| Ok(next(on_output(output, it)?, it))),
            on_failure: on_failure.map(|rule| -> Rule<P, _, _> {
                Box::new(move |given_up, it| Some(next(rule(given_up, it)?, it)))
            }),
            fallback: fallback.map(|(choice, rule)| -> (_, Rule<P, _, _>) {
                (choice, Box::new(move |(), it| next(rule((), it), it)))
            }),
        }
    }
}
