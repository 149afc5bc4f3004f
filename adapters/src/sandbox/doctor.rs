//! Finding out whether an agent could work, by starting a real sandbox.

use std::collections::BTreeSet;
use std::time::Duration;

use futures_util::future::join_all;
use tokio_util::sync::CancellationToken;
use tollgate_workflows::effect::{Failure, Fallible};
use tollgate_workflows::english;
use tollgate_workflows::markdown::{clip, end_of};

use super::instance::{Instance, Scratch};
use super::monitor::Limits;
use super::supervisor::CommandSpec;
use super::{Agent, AgentKind, Grants, Isolation, Options, Sandbox};
use crate::model::Prices;
use crate::{Finding, Level};

const LIMITS: Limits = Limits { time: Duration::from_mins(1), silence: None };

impl Sandbox {
    /// Says what the agent is, or why it could only fail. It calls no model.
    pub async fn check_agent(&self, name: &str) -> Fallible<String> {
        let agent = self.agent(name)?;
        let (program, needs) = agent.locate(name)?;
        let grants = self.0.grants.clone().and(Some(&agent.grants));
        // The protocol has no flag for a version, and another program might start its work.
        if matches!(agent.kind, AgentKind::Acp | AgentKind::Command) {
            self.try_out(&grants, needs, nothing()).await?;
            return Ok(program.display().to_string());
        }
        let mut arguments: Vec<_> = agent.command.iter().skip(1).cloned().collect();
        arguments.push("--version".into());
        let spec = CommandSpec { program: program.into(), arguments, ..CommandSpec::default() };
        Ok(clip(self.try_out(&grants, needs, spec).await?.trim(), 100))
    }

    /// For a worker as it starts. It spends nothing.
    pub async fn check(&self, agents: &[&str], repos: &[&str]) -> Vec<Finding> {
        self.check_with(agents, repos, false).await
    }

    /// For `doctor`: each agent that could work also makes one paid call.
    pub async fn probe(&self, agents: &[&str], repos: &[&str]) -> Vec<Finding> {
        let (mut findings, hosts) =
            tokio::join!(self.check_with(agents, repos, true), self.check_hosts());
        findings.extend(hosts);
        findings
    }

    /// Those that the config names. Nobody knows which of the public registries a repository needs.
    async fn check_hosts(&self) -> Vec<Finding> {
        let Options { grants, repos, agents, network, .. } = &*self.0;
        let of_agents = agents.values().filter_map(|agent| Some(&agent.as_ref().ok()?.grants));
        let all = [grants].into_iter().chain(repos.values()).chain(of_agents);
        let hosts = BTreeSet::from_iter(all.flat_map(|grants| &grants.hosts));
        let checks = hosts.into_iter().map(async |host| {
            let why = host.try_to_reach(network).await.err()?;
            let text =
                format!("{host} is among its `hosts`, but cannot be reached: {}.", english(&why));
            Some(Level::Warning.of("Sandbox", text))
        });
        join_all(checks).await.into_iter().flatten().collect()
    }

    async fn check_with(&self, agents: &[&str], repos: &[&str], may_pay: bool) -> Vec<Finding> {
        let sandbox = match (self.try_out(&self.0.grants, Vec::new(), nothing()).await, self.0.isolation)
        {
            (Err(failure), _) => return vec![Level::Failure.of("Sandbox", failure)],
            (Ok(_), Isolation::Bubblewrap) => Level::Ok.of("Sandbox", "bubblewrap works."),
            (Ok(_), Isolation::None) => Level::Warning.of(
                "Sandbox",
                "There is none: agents and checks can read and do all that Tollgate's user can. On Linux, remove `kind = \"none\"` under [sandbox].",
            ),
        };
        let mut findings = vec![sandbox];
        for (repo, grants) in self.0.repos.iter().filter(|(it, _)| repos.contains(&it.as_str())) {
            let grants = self.0.grants.clone().and(Some(grants));
            if let Err(failure) = self.try_out(&grants, Vec::new(), nothing()).await {
                findings.push(Level::Failure.of("Sandbox", format!("For {repo}: {failure}")));
            }
        }
        let of_agents = agents.iter().map(async |name| match self.check_agent(name).await {
            Ok(what) => {
                let mut findings = vec![Level::Ok.of("Agent", format!("`{name}` is {what}."))];
                if may_pay {
                    findings.extend(self.check_call(name).await);
                }
                findings
            }
            Err(failure) => vec![Level::Failure.of("Agent", failure)],
        });
        findings.extend(join_all(of_agents).await.concat());
        findings
    }

    async fn check_call(&self, name: &str) -> Vec<Finding> {
        let Ok(agent @ Agent { route: Some(route), .. }) = self.agent(name) else {
            return Vec::new();
        };
        let finding = |level: Level, text: &str| {
            level.of("Agent", self.0.secrets.redact(&format!("`{name}`: {text}")))
        };
        match self.probe_call(agent, route).await {
            Ok(Some(usage)) => {
                let cost =
                    usage.cost.map(|cost| format!(" The call cost {cost}.")).unwrap_or_default();
                let answered = format!("{} answers at {}.{cost}", usage.model, route.host());
                // A command that names no model may well use another than the one that was tried.
                let is_its_model = agent.kind != AgentKind::Command || agent.model.is_some();
                let advice = Prices::advice(&usage).filter(|_| is_its_model);
                let warning = advice.map(|advice| finding(Level::Warning, &advice));
                [finding(Level::Ok, &answered)].into_iter().chain(warning).collect()
            }
            Ok(None) => {
                let text = format!(
                    "{} has not refused the key. To check the credit and the price too, set `model` under [agents.{name}].",
                    route.host()
                );
                vec![finding(Level::Warning, &text)]
            }
            Err(failure) => vec![finding(Level::Failure, &failure.to_string())],
        }
    }

    /// Gives what it printed.
    async fn try_out(
        &self,
        grants: &Grants,
        programs: Vec<std::path::PathBuf>,
        spec: CommandSpec,
    ) -> Fallible<String> {
        let scratch = Scratch::new()?;
        let (stop, program) = (CancellationToken::new(), spec.program.display().to_string());
        let instance =
            Instance::open(&self.0, grants, scratch.layout(programs), None, &stop).await?;
        let finished = instance.run(spec, LIMITS, |_| false).await?;
        match finished.problem(&format!("In the sandbox, {program}").into()) {
            None => Ok(finished.stdout),
            Some(problem) => Err(Failure::permanent(problem.and(end_of(&finished.stderr, 500)))),
        }
    }
}

fn nothing() -> CommandSpec {
    CommandSpec::shell(":")
}
