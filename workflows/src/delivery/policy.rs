//! The part of the config that a delivery's decisions read.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::LazyLock;
use std::time::Duration;

use super::{BranchPattern, Paths};
use crate::effect::{AgentStage, Setup};

#[derive(Clone, Debug)]
pub struct DeliveryPolicy {
    pub agents: BTreeMap<String, AgentPolicy>,
    pub plan_time: Duration,
    pub revise_time: Duration,
    /// Also for each repair.
    pub implement_time: Duration,
    /// For each command.
    pub check_time: Duration,
    /// For undoing all the hunks of one commit.
    pub undo_time: Duration,
    pub repair_rounds: u32,
    /// How many rounds in a row CI and reviews may start.
    pub follow_up_rounds: u32,
    /// At first. A quiet pull request is read ever less often.
    pub poll_every: Duration,
    pub gate_lifetime: Duration,
}

#[derive(Clone, Debug, Default)]
pub struct AgentPolicy {
    pub opens_own_pull: bool,
}

/// How work is done in one repository.
#[derive(Clone, Debug, Default)]
pub struct WorkPolicy {
    pub base: Option<String>,
    pub agent: Option<String>,
    pub setup: Vec<String>,
    pub checks: Vec<String>,
    /// The config has `setup` or `checks`. If it has neither, a delivery looks for them in the base.
    pub has_commands: bool,
    pub has_services: bool,
    pub prompts: BTreeMap<AgentStage, Prompt>,
    pub risk: RiskPolicy,
    pub branch: Option<BranchPattern>,
    pub commits: CommitPolicy,
    pub pulls: PullPolicy,
    /// An approver who sets it on an issue starts a delivery there.
    pub deliver_label: Option<String>,
}

/// Whose name is on a delivery's commits, and how that is vouched for.
#[derive(Clone, Debug, Default)]
pub struct CommitPolicy {
    /// This and `email` take the place of those of Tollgate's account on the forge.
    pub name: Option<String>,
    pub email: Option<String>,
    pub sign_off: bool,
    /// An absolute path. Only the host reads the file.
    pub signing_key: Option<PathBuf>,
}

/// What a delivery's pull request gets once it is open, and what counts on it.
#[derive(Clone, Debug, Default)]
pub struct PullPolicy {
    pub labels: Vec<String>,
    /// Logins, and teams as `organisation/team`.
    pub reviewers: Vec<String>,
    /// These two are as in [`FollowRules`](crate::effect::FollowRules).
    pub ignore_checks: Vec<String>,
    pub review_bots: Vec<String>,
}

/// Takes the place of a stage's built-in instructions.
#[derive(Clone, Debug)]
pub enum Prompt {
    Text(String),
    /// One of the repository's slash commands, without the slash.
    Command(String),
}

#[derive(Clone, Debug)]
pub struct RiskPolicy {
    pub max_files: usize,
    pub max_lines: u64,
    pub sensitive: Paths,
    /// Files that can change what the checks do.
    pub check_config: Paths,
    /// Files that are tests as a whole, with their helpers and data.
    pub tests: Paths,
    /// Never pushed.
    pub ci: Paths,
    pub allow_unplanned: bool,
    pub allow_unchecked: bool,
}

impl Default for DeliveryPolicy {
    fn default() -> Self {
        Self {
            agents: BTreeMap::new(),
            plan_time: Duration::from_mins(15),
            revise_time: Duration::from_mins(20),
            implement_time: Duration::from_hours(1),
            check_time: Duration::from_mins(30),
            undo_time: Duration::from_mins(5),
            repair_rounds: 3,
            follow_up_rounds: 5,
            poll_every: Duration::from_secs(30),
            gate_lifetime: Duration::from_hours(7 * 24),
        }
    }
}

impl WorkPolicy {
    pub fn setup(&self, delivery: &DeliveryPolicy) -> Setup {
        let (commands, base) = (self.setup.clone(), self.base.clone());
        Setup { commands, time_limit: delivery.check_time, base, is_waived: false }
    }
}

impl RiskPolicy {
    pub fn built_in_sensitive() -> impl Iterator<Item = &'static str> {
        patterns(include_str!("patterns/sensitive.txt"))
    }

    pub fn built_in_check_config() -> impl Iterator<Item = &'static str> {
        patterns(include_str!("patterns/check-config.txt"))
    }

    pub fn built_in_tests() -> impl Iterator<Item = &'static str> {
        patterns(include_str!("patterns/tests.txt"))
    }

    pub fn built_in_ci() -> impl Iterator<Item = &'static str> {
        patterns(include_str!("patterns/ci.txt"))
    }
}

impl Default for RiskPolicy {
    fn default() -> Self {
        static BUILT_IN: LazyLock<RiskPolicy> = LazyLock::new(|| {
            let valid = "the built-in patterns are valid";
            RiskPolicy {
                max_files: 5,
                max_lines: 150,
                sensitive: Paths::new(RiskPolicy::built_in_sensitive()).expect(valid),
                check_config: Paths::new(RiskPolicy::built_in_check_config()).expect(valid),
                tests: Paths::new(RiskPolicy::built_in_tests()).expect(valid),
                ci: Paths::new(RiskPolicy::built_in_ci()).expect(valid),
                allow_unplanned: false,
                allow_unchecked: false,
            }
        });
        BUILT_IN.clone()
    }
}

fn patterns(list: &str) -> impl Iterator<Item = &str> {
    list.lines().filter(|line| !line.starts_with('#')).flat_map(str::split_whitespace)
}
