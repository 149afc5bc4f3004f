//! `request`, `deliver`, `resume`, `cancel` and `retry`.

use std::collections::BTreeMap;

use anyhow::{Result, bail};
use tollgate_adapters::registry;
use tollgate_events::WorkflowId;
use tollgate_events::forge::Repo;
use tollgate_events::run::{Origin, Place, Status};
use tollgate_events::spec::ModelChoice;
use tollgate_workflows::card::View;
use tollgate_workflows::delivery::{self, IssueName, agent_for};
use tollgate_workflows::markdown::clip;
use tollgate_workflows::spec::Params;
use tollgate_workflows::{Arrival, ChatMessage, Refusal, Start};

use crate::cli::{Deliver, Request};
use crate::host::{Ask, Listing, refusal_in};
use crate::output::{Exit, note, print, usage};
use crate::terminal::{RepoIssue, Terminal, caller};
use crate::wiring;

pub(super) async fn request(terminal: &mut Terminal<'_>, request: Request) -> Result<Exit> {
    let config = terminal.config;
    let repo = config.repo(request.repo.as_deref()).await?;
    config.settings_notice(&repo).await.into_iter().for_each(note);
    // Settled here: the host may have another config, and must not add a model unasked.
    let model = match request.model {
        Some(name) => {
            ModelChoice::Named { address: config.model_server(Some(&name))?.address, name }
        }
        None if config.policy.has_model => ModelChoice::Configured,
        None => ModelChoice::None,
    };
    check_host_can_serve(terminal, &repo, &model).await?;
    // An agent that could only fail is refused before anyone has worked on a draft.
    let mut agent = None;
    if request.deliver || request.agent.is_some() {
        let name = config.agent_for(request.agent, &repo).map_err(usage)?;
        check_agent(terminal, &name).await?;
        (agent, terminal.delivers_next) = (Some(name), true);
    }
    let mut fields = BTreeMap::<String, String>::new();
    for (name, value) in request.fields {
        fields.entry(name).and_modify(|earlier| *earlier += &format!("\n{value}")).or_insert(value);
    }
    let params = Params { model: Some(model), ..Params::new(request.kind, &request.text, fields) };
    let exit = begin(terminal, params.start(origin(Some(repo)))).await?;
    match (agent, terminal.created_issue.clone()) {
        (Some(agent), Some(issue)) => begin_delivery(terminal, issue, agent).await,
        _ if request.no_deliver => Ok(exit),
        _ => offer_delivery(terminal, exit).await,
    }
}

/// Gives `exit` unless the command has created an issue, and goes on to deliver it.
async fn offer_delivery(terminal: &mut Terminal<'_>, exit: Exit) -> Result<Exit> {
    let Some(issue) = terminal.created_issue.take() else { return Ok(exit) };
    match terminal.config.agent_for(None, &issue.repo) {
        Ok(agent) if terminal.wants_delivery(&agent).await? => {
            check_delivery(terminal, &issue.repo, &agent).await?;
            begin_delivery(terminal, issue, agent).await
        }
        _ => Ok(exit),
    }
}

pub(super) async fn deliver(terminal: &mut Terminal<'_>, order: Deliver) -> Result<Exit> {
    let (config, IssueName { repo: named, number }) = (terminal.config, order.issue);
    let repo = config.repo(order.repo.as_deref().or(named.as_deref())).await?;
    if let Some(named) =
        named.filter(|named| order.repo.is_some() && !named.eq_ignore_ascii_case(&repo.name))
    {
        return Err(usage(format!("That issue is in {named}, but --repo says {}.", repo.name)));
    }
    config.settings_notice(&repo).await.into_iter().for_each(note);
    let agent = agent_for(order.agent, &repo, &Place::Terminal, &config.policy).map_err(usage)?;
    check_delivery(terminal, &repo, &agent).await?;
    begin_delivery(terminal, RepoIssue { repo, number }, agent).await
}

async fn check_delivery(terminal: &mut Terminal<'_>, repo: &Repo, agent: &str) -> Result<()> {
    check_host_can_serve(terminal, repo, &ModelChoice::None).await?;
    check_agent(terminal, agent).await
}

/// Another host has programs and keys of its own, which this process cannot judge.
async fn check_agent(terminal: &mut Terminal<'_>, agent: &str) -> Result<()> {
    if terminal.client.about().await?.pid == std::process::id() {
        terminal.config.check_agent(agent).await?;
    }
    Ok(())
}

async fn begin_delivery(
    terminal: &mut Terminal<'_>,
    RepoIssue { repo, number }: RepoIssue,
    agent: String,
) -> Result<Exit> {
    begin(terminal, delivery::Params::new(number, Some(agent)).start(origin(Some(repo)))).await
}

pub(super) fn origin(repo: Option<Repo>) -> Origin {
    Origin { person: caller().person, place: Place::Terminal, repo }
}

pub(super) async fn begin(terminal: &mut Terminal<'_>, start: Start) -> Result<Exit> {
    let id =
        terminal.client.submit(Arrival::Start(start)).await.map_err(|error| {
            match refusal_in(&error) {
                Some(refusal @ Refusal::Invalid { .. }) => usage(refusal),
                _ => error,
            }
        })?;
    terminal.interact(id).await
}

/// Refuses at once what the host could only fail at.
pub(super) async fn check_host_can_serve(
    terminal: &mut Terminal<'_>,
    repo: &Repo,
    model: &ModelChoice,
) -> Result<()> {
    let (config, host) = (terminal.config, terminal.client.about().await?);
    let address = match model {
        ModelChoice::Named { address, .. } => Some(address.clone()),
        ModelChoice::Configured => Some(config.model_server(None)?.address),
        ModelChoice::None => None,
    };
    let forge = registry::forge(repo.forge);
    let lacks = if address.is_some_and(|address| !host.models.contains(&address)) {
        wiring::model(config)?;
        "this model's address or its key"
    } else if let Some(server) = &forge.server
        && host.forges.get(&repo.forge).map(String::as_str) != config.api_url(repo.forge)
    {
        config.connect(repo.forge)?;
        &format!("this {}'s address or {} for it", forge.name, server.credential_noun)
    } else if config.policy.entry_for(repo).is_some_and(|it| !host.repos.contains(&it.repo)) {
        "this repository in its config"
    } else {
        return Ok(());
    };
    if host.runs_work {
        bail!(
            "Another Tollgate (process {}) has the data folder open, and was started without {lacks}. Stop it, or use another folder with --data.",
            host.pid
        );
    }
    Ok(())
}

pub(super) async fn resume(terminal: &mut Terminal<'_>, id: Option<String>) -> Result<Exit> {
    let id = match id {
        Some(id) => terminal.client.find(&id).await?,
        None => {
            let Listing { rows, .. } = terminal.client.ask(&Ask::List).await?;
            let is_open = |status| !matches!(status, Status::Completed | Status::Cancelled);
            let Some(row) = rows
                .iter()
                .rfind(|row| row.channel.is_none() && is_open(row.status) && row.parent.is_none())
            else {
                bail!("No workflow that was started in a terminal is unfinished.");
            };
            note(format!("Resuming {}", row.title));
            row.id
        }
    };
    terminal.recall(id).await;
    let mut tree = vec![id];
    while let Some(workflow) = tree.pop() {
        terminal.client.submit(Arrival::Refresh(workflow)).await?;
        tree.extend(terminal.client.ask::<View>(&Ask::View(workflow)).await?.children);
    }
    let exit = terminal.interact(id).await?;
    if let Some((repo, rest)) = terminal.rest.take()
        && terminal.wants_follow_up(rest.choice()).await?
    {
        return begin(terminal, rest.start(origin(Some(repo)))).await;
    }
    offer_delivery(terminal, exit).await
}

pub(super) async fn say(terminal: &mut Terminal<'_>, id: &str, text: String) -> Result<Exit> {
    let (workflow, message) =
        (terminal.client.find(id).await?, ChatMessage::direct(caller(), text));
    terminal.recall(workflow).await;
    terminal.client.submit(Arrival::Message { workflow, message }).await?;
    print("The message has arrived.")?;
    // Another process goes on with the run, and shows it.
    if terminal.client.about().await?.pid != std::process::id() {
        return Ok(Exit::Success);
    }
    terminal.watch(workflow).await
}

pub(super) async fn cancel(terminal: &mut Terminal<'_>, id: &str) -> Result<Exit> {
    act_on(terminal, id, |workflow| Arrival::Cancel { workflow, by: caller() }, "Cancelled.").await
}

pub(super) async fn retry(terminal: &mut Terminal<'_>, id: &str) -> Result<Exit> {
    act_on(terminal, id, |workflow| Arrival::Retry { workflow, by: caller() }, "Trying again.")
        .await
}

/// A step that may have taken effect is not repeated along with the rest: someone has to look first.
pub(super) async fn retry_all(terminal: &mut Terminal<'_>) -> Result<Exit> {
    let Listing { rows, .. } = terminal.client.ask(&Ask::List).await?;
    let (mut retried, mut left) = (Vec::new(), 0);
    for row in rows.iter().filter(|row| row.status == Status::Failed) {
        let workflow = row.id;
        let retry = async {
            // One that is set aside has no view, and a retry only wakes it.
            let view = terminal.client.ask::<View>(&Ask::View(workflow)).await;
            if view.is_ok_and(|view| view.may_have_run) {
                bail!("One of its steps may have taken effect. Find out, then retry it by its id.");
            }
            terminal.client.submit(Arrival::Retry { workflow, by: caller() }).await
        };
        match retry.await {
            Ok(_) => retried.push(row),
            Err(error) if matches!(refusal_in(&error), Some(Refusal::NothingToRetry)) => {}
            Err(error) => {
                note(format!("{workflow} ({}) is not retried. {error}", clip(&row.title, 60)));
                left += 1;
            }
        }
    }
    for row in &retried {
        print(format!("Trying again: {}  {}", row.id, clip(&row.title, 60)))?;
    }
    if retried.is_empty() && left == 0 {
        print("No workflow has failed.")?;
    } else if !terminal.client.about().await?.serving {
        for row in &retried {
            match row.channel {
                None => while terminal.client.ask::<View>(&Ask::Settle(row.id)).await?.busy {},
                Some(_) => note(format!("{} goes on once `tollgate serve` runs.", row.id)),
            }
        }
        note("`tollgate list` shows where each stands.");
    }
    Ok(Exit::success_if(left == 0))
}

/// Sends a workflow an input. A terminal workflow is then run until it waits or ends. Any other is
/// for `serve` to run.
pub(super) async fn act_on(
    terminal: &mut Terminal<'_>,
    id: &str,
    input: impl FnOnce(WorkflowId) -> Arrival,
    done: &str,
) -> Result<Exit> {
    let workflow = terminal.client.find(id).await?;
    terminal.recall(workflow).await;
    terminal.client.submit(input(workflow)).await?;
    let view: View = match terminal.client.ask(&Ask::Settle(workflow)).await {
        // It was set aside, and has no state to show.
        Err(error) if matches!(refusal_in(&error), Some(Refusal::Ended(_))) => {
            print(done)?;
            return Ok(Exit::Success);
        }
        view => view?,
    };
    if view.place == Place::Terminal {
        return terminal.watch(workflow).await;
    }
    print(if view.is_stopping { "It is being stopped." } else { done })?;
    if !terminal.client.about().await?.serving {
        let place = if let Place::Issue { .. } = view.place { "Its issue" } else { "Slack" };
        note(format!("{place} will show it once `tollgate serve` runs."));
    }
    Ok(Exit::Success)
}
