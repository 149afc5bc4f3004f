//! The command line's grammar.

use std::path::PathBuf;

use clap::builder::{NonEmptyStringValueParser, PossibleValuesParser, TypedValueParser};
use clap::error::{ContextKind, ContextValue};
use clap::{Args, Parser, Subcommand};
use itertools::chain;
use tollgate_adapters::sandbox::supervisor;
use tollgate_events::spec::RequestKind;
use tollgate_workflows::SKIPPABLE_CHOICES;
use tollgate_workflows::delivery::IssueName;
use url::Url;

/// From a request to a checked pull request. Models write; code decides; people approve.
#[derive(Parser)]
#[command(
    version,
    after_help = "To try it in any git repository:\n  tollgate request feat \"Export orders as CSV\""
)]
pub(crate) struct Cli {
    #[command(flatten)]
    pub(crate) places: Places,
    #[command(subcommand)]
    pub(crate) command: Command,
}

impl Cli {
    /// A gate's choice looks like a command, so whoever runs it as one is told where to type it.
    pub(crate) fn from_arguments() -> Self {
        Self::try_parse().unwrap_or_else(|mut error| {
            if let Some(ContextValue::String(word)) = error.get(ContextKind::InvalidSubcommand)
                && chain(SKIPPABLE_CHOICES, ["accept", "approve"]).any(|choice| choice == word)
            {
                let tip = format!("run `tollgate resume`, and type `{word}` there");
                error.remove(ContextKind::SuggestedSubcommand);
                error.insert(ContextKind::Suggested, ContextValue::StyledStrs(vec![tip.into()]));
            }
            error.exit()
        })
    }
}

#[derive(Args)]
pub(crate) struct Places {
    /// The config file [default: tollgate.toml in the current folder, or at the top of its repository]
    #[arg(long, global = true, value_name = "FILE", display_order = 100)]
    pub(crate) config: Option<PathBuf>,
    /// The data folder [default: tollgate in your state folder, such as ~/.local/state]
    #[arg(long, global = true, value_name = "DIR", display_order = 101)]
    pub(crate) data: Option<PathBuf>,
}

impl Places {
    /// A command to paste, which finds the same config and data.
    pub(crate) fn command(&self, arguments: &[&str]) -> String {
        let program = std::env::args_os().next().unwrap_or("tollgate".into());
        let mut words = vec![program.to_string_lossy().into_owned()];
        words.extend(arguments.iter().map(ToString::to_string));
        for (flag, path) in [("--config", &self.config), ("--data", &self.data)] {
            words.extend(path.iter().flat_map(|path| [flag.into(), path.display().to_string()]));
        }
        shlex::try_join(words.iter().map(String::as_str)).unwrap_or_default()
    }
}

#[derive(Subcommand)]
pub(crate) enum Command {
    /// Turn a request into an issue, and then into a checked branch, in this terminal
    Request(Request),
    /// Have an agent take an issue to a pull request, in this terminal
    Deliver(Deliver),
    /// Go on with a workflow that was started in a terminal
    Resume {
        /// Its id, or the start or end of it [default: the latest that is unfinished]
        id: Option<String>,
    },
    /// Write to the agent of a delivery that was started in a terminal
    Say {
        /// The workflow's id, or the start or end of it
        id: String,
        /// The message
        #[arg(required = true)]
        text: Vec<String>,
    },
    /// Cancel a workflow
    Cancel(Id),
    /// Try again what has failed in a workflow
    Retry {
        /// The workflow's id, or the start or end of it
        #[arg(required_unless_present = "all")]
        id: Option<String>,
        /// Retry every workflow that has failed
        #[arg(long, conflicts_with = "id")]
        all: bool,
    },
    /// Run the service
    Serve,
    /// Run agents, checks and scripts from the service's queue, one at a time
    Worker {
        /// Take the jobs of repositories with this `worker_label`; can be repeated [default: default]
        #[arg(long = "label", value_name = "LABEL")]
        labels: Vec<String>,
    },
    /// Write a config and the Slack app's manifest, and print the remaining steps
    Init {
        /// Take Slack's deliveries by signed HTTP at this address, instead of by Socket Mode
        #[arg(long, value_name = "URL")]
        public_url: Option<Url>,
        /// Write a config for a terminal alone, which needs no Slack and no account on a forge
        #[arg(long, conflicts_with = "public_url")]
        terminal: bool,
        /// Write a config for a team without Slack, which decides in an issue's comments
        #[arg(long, conflicts_with_all = ["public_url", "terminal"])]
        no_slack: bool,
    },
    /// Check every connection and permission, and name each remedy
    Doctor(Doctor),
    /// List the workflows, oldest first
    List(Format),
    /// Show what happened in a workflow, who decided, and what it cost
    Replay(Replay),
    /// Write all that cannot be made again to one file, also while serving
    Backup {
        /// An earlier backup of this name is replaced only by a complete one
        file: PathBuf,
    },
    /// Restore a backup into an empty data folder
    Restore {
        /// What `backup` wrote
        file: PathBuf,
    },
    /// Write the whole log to stdout as JSON Lines
    Export {
        /// Only this workflow, as for a bug report
        id: Option<String>,
    },
    /// Read an export into an empty data folder
    Import {
        /// What `export` wrote
        file: PathBuf,
    },
    /// Check and repair the log and its mirror, and replay every workflow
    Verify(Format),
    /// Check, list and run the pipelines
    #[command(subcommand)]
    Pipeline(Pipeline),
    /// Score a step against labelled cases
    #[command(subcommand)]
    Eval(Eval),
    /// Print a script that completes these commands in a shell
    Completions { shell: clap_complete::Shell },
    /// What Tollgate starts to watch over an agent or a check
    #[command(name = supervisor::SUBCOMMAND, hide = true)]
    Supervisor,
}

#[derive(Args)]
#[command(after_help = "Fields:
  feat      name, background, features, constraints, design_requirements
  fix       title, symptom, reproduction, expected, related_areas
  refactor  target, background, as_is, to_be, constraints")]
pub(crate) struct Request {
    /// A feature, a bug or a refactor
    #[arg(value_parser = kinds())]
    pub(crate) kind: RequestKind,
    /// What you want, in your own words
    pub(crate) text: String,
    /// One of the form's fields; can be repeated
    #[arg(long = "field", value_name = "NAME=VALUE", value_parser = field)]
    pub(crate) fields: Vec<(String, String)>,
    /// A git repository's folder, or a configured repository [default: the only one configured, or else the current one]
    #[arg(long, value_name = "DIR|NAME")]
    pub(crate) repo: Option<String>,
    /// The model that writes the draft [default: the configured one, or none]
    #[arg(long, value_name = "NAME", value_parser = NonEmptyStringValueParser::new())]
    pub(crate) model: Option<String>,
    /// Once the draft is accepted, go on to the plan without asking
    #[arg(long)]
    pub(crate) deliver: bool,
    /// The same, with this agent: `claude`, `codex`, or one under [agents]
    #[arg(long, value_name = "NAME")]
    pub(crate) agent: Option<String>,
    /// End with the issue, and do not offer to deliver it
    #[arg(long, conflicts_with_all = ["deliver", "agent"])]
    pub(crate) no_deliver: bool,
}

#[derive(Args)]
pub(crate) struct Doctor {
    /// Also run each repository's `setup` and `checks` on its base, in the sandbox
    #[arg(long)]
    pub(crate) checks: bool,
    /// Run only those of this folder or configured repository
    #[arg(long, value_name = "DIR|NAME", requires = "checks")]
    pub(crate) repo: Option<String>,
    #[command(flatten)]
    pub(crate) format: Format,
}

#[derive(Args)]
pub(crate) struct Deliver {
    /// Its number or its address
    #[arg(value_parser = issue)]
    pub(crate) issue: IssueName,
    /// A git repository's folder, or a configured repository [default: the only one configured, or else the current one]
    #[arg(long, value_name = "DIR|NAME")]
    pub(crate) repo: Option<String>,
    /// `claude`, `codex`, or one under [agents] [default: the repository's, or else `default`]
    #[arg(long, value_name = "NAME")]
    pub(crate) agent: Option<String>,
}

#[derive(Args)]
pub(crate) struct Replay {
    #[command(flatten)]
    pub(crate) id: Id,
    /// Show the state after this record, what the record changed, and what work was then pending
    #[arg(long, value_name = "SEQ")]
    pub(crate) at: Option<u32>,
    /// Read what `export` wrote, instead of the data folder
    #[arg(long, value_name = "EXPORT")]
    pub(crate) from: Option<PathBuf>,
    /// Make this record's model call again with today's prompt, and compare. Nothing is stored
    #[arg(long, value_name = "SEQ", conflicts_with = "at")]
    pub(crate) redo: Option<u32>,
    /// The model for --redo [default: the one that the workflow would use today]
    #[arg(long, value_name = "NAME", requires = "redo", value_parser = NonEmptyStringValueParser::new())]
    pub(crate) model: Option<String>,
    #[command(flatten)]
    pub(crate) format: Format,
}

#[derive(Subcommand)]
pub(crate) enum Pipeline {
    /// Point at every mistake in the templates in `pipelines/`, beside the config
    Check {
        /// Only this one
        name: Option<String>,
        #[command(flatten)]
        format: Format,
    },
    /// List the pipelines, with their inputs and triggers
    List(Format),
    /// Run a pipeline, in this terminal
    Run(RunPipeline),
    /// Send a signal to a run that waits for it, now or later
    Signal(Signal),
    /// Copy a built-in template into `pipelines/`, to edit it
    Copy {
        /// A built-in pipeline, as `pipeline list` names it
        name: String,
        /// The name of the copy [default: the same, so that the copy takes its place]
        new_name: Option<String>,
    },
    /// Print the JSON Schema of a template, for editors
    Schema,
}

#[derive(Args)]
pub(crate) struct RunPipeline {
    /// The pipeline, as `pipeline list` names it
    pub(crate) name: String,
    /// One of its inputs; can be repeated. A list or a table is JSON
    #[arg(long = "input", value_name = "NAME=VALUE", value_parser = field)]
    pub(crate) inputs: Vec<(String, String)>,
    /// One of its inputs, from a text file; can be repeated
    #[arg(long = "input-file", value_name = "NAME=FILE", value_parser = field)]
    pub(crate) files: Vec<(String, String)>,
    /// A git repository's folder, or a configured repository [default: the only one configured, or else the current one]
    #[arg(long, value_name = "DIR|NAME")]
    pub(crate) repo: Option<String>,
    #[command(flatten)]
    pub(crate) format: Format,
}

#[derive(Args)]
pub(crate) struct Signal {
    #[command(flatten)]
    pub(crate) id: Id,
    /// As in the `signal` of a step
    pub(crate) name: String,
    /// What that step gives: JSON, or else a text
    pub(crate) value: Option<String>,
}

#[derive(Subcommand)]
pub(crate) enum Eval {
    /// Measure how often the shortlist of similar issues holds a known duplicate
    Similar {
        /// JSON Lines in filing order, each with number, title, body and duplicate_of
        file: PathBuf,
        #[command(flatten)]
        format: Format,
    },
    /// Judge past issues whose answers are known, writing nothing to the forge or the tracker
    Triage(EvalTriage),
}

#[derive(Args)]
pub(crate) struct EvalTriage {
    /// JSON Lines, each with number, title, body and expected, and optionally commit and repo
    pub(crate) file: PathBuf,
    /// How often each issue is judged
    #[arg(long, value_name = "N", default_value_t = 3, value_parser = clap::value_parser!(u8).range(1..=20))]
    pub(crate) runs: u8,
    /// For the lines that name none [default: the only one with [repos.triage], or the only one]
    #[arg(long, value_name = "DIR|NAME")]
    pub(crate) repo: Option<String>,
    #[command(flatten)]
    pub(crate) format: Format,
}

#[derive(Args)]
pub(crate) struct Id {
    /// The workflow's id, or the start or end of it
    pub(crate) id: String,
}

#[derive(Args)]
pub(crate) struct Format {
    /// Print JSON
    #[arg(long)]
    pub(crate) json: bool,
}

fn kinds() -> impl TypedValueParser<Value = RequestKind> {
    let kind = |name: String| {
        RequestKind::ALL.into_iter().find(|kind| kind.name() == name).ok_or("no such kind")
    };
    PossibleValuesParser::new(RequestKind::ALL.map(RequestKind::name)).try_map(kind)
}

fn field(text: &str) -> Result<(String, String), &'static str> {
    let (name, value) = text.split_once('=').ok_or("write it as NAME=VALUE")?;
    Ok((name.trim().into(), value.into()))
}

fn issue(text: &str) -> Result<IssueName, &'static str> {
    IssueName::parse(text).ok_or("expected an issue's number or address")
}
