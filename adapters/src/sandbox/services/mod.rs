//! A repository's `services`: servers that run in the sandbox beside an agent, a script or a round of
//! checks. `running` starts and stops them, and `leftovers` removes their files. This file decides
//! what follows when one does not start.

mod leftovers;
mod running;

use itertools::Itertools;
use tollgate_events::worktree::CheckResult;
use tollgate_workflows::effect::{Failure, Fallible, SetupCause, SetupFailure};
use tollgate_workflows::markdown::{code, fenced};
use tollgate_workflows::{Language, Text, english};

pub(super) use running::Services;

use super::Execution;
use super::environment::Consumer;
use super::instance::{Instance, Layout, remove};
use crate::workspace::OpenWorktree;

/// Its texts hold no secret.
pub(super) struct ServiceFailure {
    run: String,
    problem: Text,
    /// The end of what it has printed.
    output: String,
}

impl ServiceFailure {
    fn message(&self) -> Text {
        let output = Some(self.output.clone()).filter(|output| !output.is_empty());
        Text::paragraphs([self.problem.clone()].into_iter().chain(output.map(Text::Block)))
    }

    fn result(&self, language: Language) -> CheckResult {
        let output = format!("{}\n{}", self.output, language.plain(&self.problem));
        CheckResult { command: self.run.clone(), passed: false, output: output.trim().into() }
    }
}

impl From<ServiceFailure> for Failure {
    fn from(failure: ServiceFailure) -> Self {
        Self::permanent(failure.message())
    }
}

impl Execution {
    /// Starts and stops them as for the worktree's agent, so that a delivery learns of a failure
    /// before it spends anything.
    pub(super) async fn check_services(
        &self,
        worktree: &OpenWorktree,
        language: Language,
    ) -> Fallible<Option<SetupFailure>> {
        if self.grants.services.is_empty() {
            return Ok(None);
        }
        let (tree, own) = (worktree.tree(), &Consumer::Agent.folder(worktree));
        let (git, programs) = (worktree.git_mounts(), self.recipe.programs().collect());
        let failure = self.try_services(Layout { tree, own, git, programs, is_throwaway: false });
        let cause = SetupCause::Service;
        Ok(failure.await?.map(|failure| SetupFailure { result: failure.result(language), cause }))
    }

    /// Also gives the section that tells the agent of them. It works without them only if it may be
    /// the one to mend them.
    pub(super) async fn services_for_agent<'a>(
        &self,
        worktree: &OpenWorktree,
        instance: &'a Instance<'a>,
        is_step: bool,
    ) -> Fallible<(Services<'a>, String)> {
        let failure = match Services::start(instance, self.may_run_its_files()).await? {
            Ok(services) => return Ok((services, self.running_section())),
            Err(failure) => failure,
        };
        if self.may_run_its_files() && (is_step || !self.may_code_mend_services(worktree).await?) {
            return Err(failure.into());
        }
        let report = fenced("", &format!("{}\n{}", failure.output, english(&failure.problem)));
        let section = format!(
            "\n# The services are not running\n\nThe checks need them, and one has failed to start \
             with these files.\n\n{report}\n"
        );
        Ok((Services::none(instance), section))
    }

    pub(super) async fn services_for_script<'a>(
        &self,
        instance: &'a Instance<'a>,
    ) -> Fallible<Services<'a>> {
        match Services::start(instance, self.may_run_its_files()).await? {
            Ok(services) => Ok(services),
            Err(failure) if self.may_run_its_files() => Err(failure.into()),
            // It may need the pull request's files, which it was not given.
            Err(failure) => {
                tracing::warn!("A script runs without services. {}", english(&failure.problem));
                Ok(Services::none(instance))
            }
        }
    }

    /// A failed check starts a repair, so a service counts as one only if code can mend it.
    pub(super) async fn services_for_checks<'a>(
        &self,
        worktree: &OpenWorktree,
        instance: &'a Instance<'a>,
        commit: &str,
        language: Language,
    ) -> Fallible<Result<Services<'a>, CheckResult>> {
        let failure = match Services::start(instance, true).await? {
            Ok(services) => return Ok(Ok(services)),
            Err(failure) => failure,
        };
        let is_base = self.recipe.base_commit.as_deref() == Some(commit);
        match self.recipe.is_waived() || (!is_base && self.start_on_base(worktree).await?) {
            true => Ok(Err(failure.result(language))),
            false => Err(failure.into()),
        }
    }

    /// A person has said so, or else it is the run's own change that has broken them.
    async fn may_code_mend_services(&self, worktree: &OpenWorktree) -> Fallible<bool> {
        Ok(self.recipe.is_waived() || self.start_on_base(worktree).await?)
    }

    /// Whether they start on a fresh checkout of the base.
    async fn start_on_base(&self, worktree: &OpenWorktree) -> Fallible<bool> {
        let Some(base) = &self.recipe.base_commit else { return Ok(false) };
        let own = worktree.temporary_folder()?;
        let (language, mut log) = (Language::default(), String::new());
        let mut has_started = false;
        if let Ok(checkout) =
            self.checkout_installed(worktree, base, own.path(), language, &mut log).await?
        {
            let (git, programs) = (worktree.git_mounts(), self.recipe.programs().collect());
            let (tree, own) = (checkout.path(), own.path());
            let layout = Layout { tree, own, git, programs, is_throwaway: true };
            has_started = self.try_services(layout).await?.is_none();
        }
        remove(own).await;
        Ok(has_started)
    }

    async fn try_services(&self, layout: Layout<'_>) -> Fallible<Option<ServiceFailure>> {
        let instance =
            Instance::open(&self.sandbox.0, &self.grants, layout, None, &self.stop).await?;
        let failure = match Services::start(&instance, true).await? {
            Ok(mut services) => {
                services.stop().await;
                None
            }
            Err(failure) => Some(failure),
        };
        Ok(failure)
    }

    fn running_section(&self) -> String {
        let list = self.grants.services.iter().map(|it| format!("- {}", code(&it.run))).join("\n");
        if list.is_empty() {
            return list;
        }
        format!(
            "\n# Services\n\nThese are running on localhost, and are ready. Do not start or stop \
             them. The checks get their own, without the data that you put in these.\n\n{list}\n"
        )
    }
}
