//! One run of an agent, from its sandbox to its verdict.

use std::path::{Path, PathBuf};

use tollgate_events::Digest;
use tollgate_events::run::{Class, FailureKind, Usage};
use tollgate_workflows::effect::{AgentTurn, Failure, Fallible, SetupFailure};
use tollgate_workflows::live::TRANSCRIPT;
use tollgate_workflows::markdown::{clip, fenced};

use super::attending::{WithImages, stamps};
use super::briefing::Briefing;
use super::launch::{self, Launch};
use super::protocol::{Dialogue, Ending, Opening};
use super::session::AgentSession;
use super::{Agent, AgentKind, AgentRun, judge, was_stopped};
use crate::model::RefusalCause;
use crate::mutex::Mutex;
use crate::sandbox::Execution;
use crate::sandbox::environment::Consumer;
use crate::sandbox::finished::Finished;
use crate::sandbox::instance::{Instance, Layout};
use crate::sandbox::monitor::{Cause, Limits};
use crate::sandbox::services::Services;
use crate::sandbox::supervisor::CommandSpec;
use crate::sandbox::task::Task;
use crate::workspace::OpenWorktree;

const MAX_PROMPT_EVIDENCE_CHARS: usize = 500_000;

/// What is the same whether the agent goes on with its session or starts afresh.
struct Prepared<'a> {
    launch: Launch<'a>,
    worktree: &'a OpenWorktree,
    briefing: &'a Briefing,
    /// What the host adds to the prompt about the set-up and the services.
    remarks: String,
}

struct Ran {
    prompt: String,
    finished: Fallible<Finished>,
    ending: Ending,
}

impl Execution {
    /// Returns once the agent's processes are gone and its spend is in the log.
    pub(super) async fn run_agent(
        &mut self,
        worktree: &OpenWorktree,
        run: AgentRun,
    ) -> Fallible<AgentTurn> {
        match self.queue.clone() {
            Some(queue) => self.delegate(&queue, Task::Agent(run), Some(worktree)).await,
            None => self.run_agent_here(worktree, &run).await,
        }
    }

    pub(in crate::sandbox) async fn run_agent_here(
        &mut self,
        worktree: &OpenWorktree,
        run: &AgentRun,
    ) -> Fallible<AgentTurn> {
        let sandbox = self.sandbox.clone();
        let (options, agent) = (&sandbox.0, sandbox.agent(&run.agent)?);
        let (program, mut programs) = agent.locate(&run.agent)?;
        programs.extend(self.recipe.programs());
        let setup_failure = self.install_for(worktree, Consumer::Agent).await?;
        let settings = Digest::of(&format!("{:?}", (agent.kind, &agent.command, &agent.model)));
        let mut session = AgentSession::take(worktree, run.resume.as_ref(), settings).await?;
        let briefing = &self.brief(worktree, agent, &run.prompt, session.is_some()).await?;
        let inference = agent.route.as_ref().map(|it| sandbox.inference(it, self.meter.clone()));
        let inference = inference.transpose()?;
        let token = inference.as_ref().map(|it| it.token.clone()).unwrap_or_default();
        let (grants, stop) = (self.grants.clone().and(Some(&agent.grants)), self.stop.clone());
        let own = &Consumer::Agent.folder(worktree);
        let layout = layout(worktree, own, programs);
        let mut instance = Instance::open(options, &grants, layout, inference, &stop).await?;
        if run.is_step {
            instance.if_lost = FailureKind::Unknown;
        }
        let (mut services, of_services) =
            self.services_for_agent(worktree, &instance, run.is_step).await?;
        if agent.route.is_none() {
            self.meter.spent(unknown_usage(&run.agent)).await;
        }

        let ignored_skills = &briefing.ignored_skills;
        let launch =
            Launch { agent, program, run, ignored_skills, instance: &instance, token: &token };
        let remarks = setup_failure.as_ref().map(about_setup).unwrap_or_default() + &of_services;
        let prepared = Prepared { launch, worktree, briefing, remarks };
        let mut ran = self.talk(&prepared, session.as_ref(), &mut services).await;
        // The agent has lost the session, or its model no longer takes it.
        if session.take_if(|_| ran.never_began()).is_some() {
            ran = self.talk(&prepared, None, &mut services).await;
        }
        services.stop().await;
        let halted = instance.proxy.close().await;

        let (heard, id) =
            (ran.ending.heard, ran.ending.session.take().filter(|_| run.keeps_session));
        let said = self.verdict_on(ran, agent, run, halted, &instance)?;
        let briefing = Digest::of(&briefing.text);
        let session = match id {
            Some(id) => {
                Some(AgentSession::keep(worktree, id, session.as_ref(), settings, briefing).await?)
            }
            None => None,
        };
        Ok(AgentTurn { said, heard, session })
    }

    async fn talk(
        &self,
        prepared: &Prepared<'_>,
        session: Option<&AgentSession>,
        services: &mut Services<'_>,
    ) -> Ran {
        let Prepared {
            launch: launch @ Launch { agent, run, instance, .. },
            worktree,
            briefing,
            remarks,
        } = prepared;
        let resumed = run.resume.as_ref().filter(|_| session.is_some());
        let is_briefed = session.is_some_and(|it| it.briefing == Digest::of(&briefing.text));
        let images = self.images(&run.pictures, &instance.tree).await;
        // It may have waited in line, and for its set-up.
        let (through, news) = match run.through {
            Some(after) => self
                .new_messages(after, &instance.tree)
                .await
                .unwrap_or((after, WithImages::default())),
            None => Default::default(),
        };
        let parts = [
            resumed.map_or(&run.prompt, |it| &it.prompt).as_str(),
            &images.text,
            &news.text,
            if is_briefed { "" } else { &briefing.text },
            remarks,
        ];
        let prompt = joined(parts);
        let opening = Opening {
            prompt: prompt.clone(),
            session: session.map(|it| it.id.clone()),
            keeps_session: run.keeps_session,
            tree: instance.tree.clone(),
            through,
        };
        let mut spec = launch::command_spec(launch, opening.session.as_deref());
        spec.files.extend(images.files.into_iter().chain(news.files));
        let (dialogue, feed) = Dialogue::open(agent, opening, &self.sandbox.0.secrets);
        let (dialogue, before) = (Mutex::new(dialogue), stamps(worktree.tree()).await);
        let spec = CommandSpec { feed: Some(feed), ..spec };
        let limits = Limits { time: run.time_limit, silence: Some(agent.silence) };
        let finished = tokio::select! {
            finished = services.run(spec, limits, |bytes| dialogue.lock().read(bytes)) => finished,
            never = self.listen(&dialogue, run.through.is_some(), &instance.tree) => match never {},
            never = self.show_progress(&dialogue, worktree.tree(), before) => match never {},
        };
        Ran { prompt, finished, ending: dialogue.into_inner().close() }
    }

    /// Keeps the evidence, and gives what the agent said last.
    fn verdict_on(
        &mut self,
        ran: Ran,
        agent: &Agent,
        run: &AgentRun,
        halted: Option<Failure>,
        instance: &Instance,
    ) -> Fallible<String> {
        let Ran { prompt, finished, ending } = ran;
        self.evidence.push(("prompt", clip(&self.redact(&prompt), MAX_PROMPT_EVIDENCE_CHARS)));
        let finished = finished?;
        let is_plain = agent.kind == AgentKind::Command;
        // What a program prints in place of its protocol shows what is wrong with it.
        self.evidence.push(
            match is_plain || (ending.transcript.is_empty() && ending.verdict.is_none()) {
                true => ("output", finished.stdout.clone()),
                false => (TRANSCRIPT, ending.transcript),
            },
        );
        if !finished.stderr.is_empty() {
            self.evidence.push(("errors", finished.stderr.clone()));
        }
        // What the agent did before its model was busy would be done twice.
        let is_repeatable = self.class != Class::Once;
        let of_model = |failure: Failure| {
            if is_repeatable { failure } else { Failure::permanent(failure.message) }
        };
        if let Some(failure) = halted {
            return Err(of_model(failure));
        }
        let verdict = if is_plain { Some(Ok(finished.stdout.clone())) } else { ending.verdict };
        let kind =
            if run.is_step { finished.failure_kind(self.class) } else { FailureKind::Permanent };
        judge(&run.agent, verdict, &finished).map_err(|message| {
            match instance.proxy.history().model_error {
                // The agent's own words would give advice for its own settings.
                Some(model_error)
                    if model_error.cause != RefusalCause::Other && !was_stopped(&finished) =>
                {
                    of_model(model_error.failure)
                }
                _ => Failure::new(kind, message),
            }
        })
    }
}

impl Ran {
    fn never_began(&self) -> bool {
        let has_ended_itself = |it: &Finished| matches!(it.cause, None | Some(Cause::Lingered));
        !self.ending.has_acted
            && !matches!(self.ending.verdict, Some(Ok(_)))
            && self.finished.as_ref().is_ok_and(has_ended_itself)
    }
}

fn layout<'a>(worktree: &'a OpenWorktree, own: &'a Path, programs: Vec<PathBuf>) -> Layout<'a> {
    Layout { tree: worktree.tree(), own, git: worktree.git_mounts(), programs, is_throwaway: false }
}

/// A prompt that gets no addition stays exactly as it is.
fn joined([prompt, additions @ ..]: [&str; 5]) -> String {
    let additions = additions.into_iter().map(str::trim).filter(|it| !it.is_empty());
    additions.fold(prompt.into(), |all: String, it| format!("{}\n\n{it}\n", all.trim_end()))
}

fn about_setup(SetupFailure { result, .. }: &SetupFailure) -> String {
    format!(
        "# The set-up has failed\n\nThe repository's dependencies may be missing.\n\n{}\n",
        fenced("", &format!("$ {}\n{}", result.command, result.output)),
    )
}

/// What an agent spends by other ways cannot be seen, which is not the same as nothing.
fn unknown_usage(agent: &str) -> Usage {
    Usage {
        model: format!("agent {agent}"),
        input_tokens: 0,
        cached_tokens: 0,
        output_tokens: 0,
        cost: None,
        estimate: None,
    }
}
