//! Pipelines: their vocabulary here, and the rules of one subject in each file.

mod approvals;
mod checking;
mod failures;
mod flow;
mod triggers;

use serde_json::{Value, json};
use tollgate_events::run::Person;

use super::steps::{APPROVER, all, input, setting};
use super::story::{Step, Story, given};
use crate::effect::{Failure, Output};
use crate::pipeline::{Installed, Params, Template};
use crate::{Input, Policy};

const START: &str = "[steps.start]\nkind = \"trigger\"\non = \"manual\"\n";

/// Each line of `steps` is `NAME: KEYS`, as in an inline table. `top` goes before them.
fn text(top: &str, steps: &str) -> String {
    let lines = steps.lines().filter_map(|line| line.trim().split_once(": "));
    let steps = String::from_iter(lines.map(|(name, keys)| format!("{name} = {{ {keys} }}\n")));
    format!("{top}\n{START}[steps]\n{steps}")
}

fn install(policy: &mut Policy, name: &str, text: &str) {
    let template = Template::read(name, text).unwrap();
    policy.pipelines.installed.insert(name.into(), Installed::new(template));
}

fn started(top: &str, steps: &str) -> Step {
    let text = text(top, steps);
    let start = Params::new("p", []).start(APPROVER.origin());
    all([setting(move |story| install(&mut story.policy, "p", &text)), input(Input::Start(start))])
}

#[track_caller]
fn running(top: &str, steps: &str) -> Story {
    given([started(top, steps)])
}

/// `task` is a step's name, and for an item a slash and its number.
fn prints(task: &str, printed: &str) -> Step {
    let (key, output) = (format!("p.{task}/1"), Output::new(printed.to_owned()));
    Box::new(move |story| story.send(story.report(&key, Ok(output).into(), false)))
}

fn fails_with(task: &str, failure: Failure, give_up: bool) -> Step {
    let key = format!("p.{task}/1");
    Box::new(move |story| story.send(story.report(&key, Err(failure).into(), give_up)))
}

fn fails(task: &str) -> Step {
    fails_with(task, Failure::permanent("It broke.".into()), true)
}

fn signal(name: &str, value: Value) -> Step {
    input(Input::Signal { by: Person::system(), name: name.into(), value })
}

impl Story {
    #[track_caller]
    fn then_gives(self, result: Value) -> Self {
        assert_eq!(self.view().result, result);
        self.then_rests(tollgate_events::run::Status::Completed)
    }
}
