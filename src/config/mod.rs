//! The config file, checked, and the secrets from the environment.

mod assistant;
mod clones;
mod delivery;
mod file;
mod forges;
mod installed;
mod library;
mod model;
mod network;
mod pipelines;
mod queue;
mod remote;
mod repos;
mod sandbox;
mod secrets;
mod sections;
mod services;
mod triage;
mod values;

use std::collections::BTreeMap;
use std::fs;
use std::ops::Range;
use std::os::unix::fs::MetadataExt;
use std::path::{self, Path, PathBuf};
use std::time::Duration;

use anyhow::Result;
use etcetera::BaseStrategy;
use tollgate_actors::Tuning;
use tollgate_adapters::{Network, Pictures, registry, text};
use tollgate_events::log::MirrorDir;
use tollgate_workflows::Policy;
use toml::Spanned;

use crate::cli::Places;
use crate::output::usage;
use values::Span;

pub(crate) use installed::KnownAgent;
pub(crate) use queue::Word;
pub(crate) use remote::RemoteAddress;

pub(crate) const DEFAULT_PATH: &str = "tollgate.toml";
const MAX_FILE_BYTES: u64 = 1 << 20;

pub(crate) struct Config {
    pub(crate) file: file::File,
    pub(crate) source: Option<Source>,
    pub(crate) data: PathBuf,
    /// For clones and worktrees.
    pub(crate) work: PathBuf,
    /// `None` for the data folder.
    mirror_dir: Option<PathBuf>,
    pub(crate) policy: Policy,
    pub(crate) network: Network,
    /// Of the local repositories, by name.
    pub(crate) paths: BTreeMap<String, PathBuf>,
    /// Empty until [`Self::with_pipelines`].
    pub(crate) pipeline_files: pipelines::PipelineFiles,
}

pub(crate) struct Source {
    pub(crate) path: PathBuf,
    text: String,
}

impl Config {
    pub(crate) fn load(places: &Places) -> Result<Self> {
        let path = places.config.clone().or_else(|| Some(usual_path()).filter(|it| it.exists()));
        let source = path.map(|path| read(&path).map(|text| Source { path, text })).transpose()?;
        let data = data_folder(places)?;
        let (path, text) = source.as_ref().map_or((Path::new(""), ""), |it| (&it.path, &it.text));
        let file =
            sections::parse(text).map_err(|why| usage(format!("{}: {why}", path.display())))?;
        let mut config = Self {
            file,
            source: None,
            work: data.join("work"),
            mirror_dir: None,
            data,
            policy: Policy::default(),
            network: Network::new(Default::default()),
            paths: BTreeMap::new(),
            pipeline_files: pipelines::PipelineFiles::default(),
        };
        if let Some(source) = source {
            (config.policy.repos, config.paths) = repos::read(&config.file.repos, &source)?;
            config.network = Network::new(config.file.network.authorities(&source)?);
            config.mirror_dir = config.read_mirror_dir(&source)?;
            config.source = Some(source);
        }
        config.policy.forges =
            registry::FORGES.iter().map(|&kind| (kind, registry::forge(kind).traits())).collect();
        config.policy.language = config.file.language.map(|code| code.0).unwrap_or_default();
        config.policy.has_model =
            config.file.model.as_ref().is_some_and(|model| model.name.is_some());
        if let Some(span) = &config.file.gates.expire_after {
            config.policy.gate_lifetime = span.0;
        }
        config.policy.secrets = config.secrets();
        config.read_delivery();
        config.check_agent_names()?;
        config.read_triage()?;
        config.read_assistant()?;
        config.check_services()?;
        Ok(config)
    }

    pub(crate) fn pictures(&self) -> Pictures {
        Pictures::new(self.data.join("pictures"))
    }

    pub(crate) fn mirror_dir(&self) -> MirrorDir<'_> {
        match (&self.mirror_dir, &self.source) {
            (Some(folder), _) => MirrorDir::At(folder),
            (None, Some(_)) => MirrorDir::InDataFolder,
            (None, None) => MirrorDir::WhereItWas,
        }
    }

    fn read_mirror_dir(&self, source: &Source) -> Result<Option<PathBuf>> {
        let Some(given) = &self.file.storage.mirror_dir else { return Ok(None) };
        let folder = source.resolve(given.get_ref());
        let mut managed = ["log", "work", "repos", "pictures", "damaged"].into_iter();
        let problem = match managed.find(|name| folder.starts_with(self.data.join(name))) {
            _ if given.get_ref().as_os_str().is_empty() => "is empty".into(),
            Some(name) => {
                format!("is in {name}/ of the data folder, whose files Tollgate replaces")
            }
            None => return Ok(Some(folder)),
        };
        let remedy = "Name a folder of its own, best on another disk, or leave the key out.";
        Err(source.error(given.span(), format!("`mirror_dir` {problem}. {remedy}")))
    }

    pub(crate) fn min_free_bytes(&self) -> u64 {
        u64::from(self.file.storage.min_free_mb.unwrap_or(128)) << 20
    }

    pub(crate) fn check_every(&self) -> Duration {
        Span::or(&self.file.runtime.check_every, Duration::from_mins(1))
    }

    pub(crate) fn alert_after(&self) -> Duration {
        Span::or(&self.file.runtime.alert_after, Duration::from_mins(1))
    }

    pub(crate) fn tuning(&self) -> Tuning {
        let (usual, runtime) = (Tuning::default(), &self.file.runtime);
        Tuning {
            retry_delay: Span::or(&runtime.retry_delay, usual.retry_delay),
            lookup_delay: Span::or(&runtime.lookup_delay, usual.lookup_delay),
            retention: self.file.storage.keep_finished_for.as_ref().map(|span| span.0),
            ..usual
        }
    }
}

impl Source {
    /// Paths in the config start from its own folder, or with `~` from the home folder.
    fn resolve(&self, path: &Path) -> PathBuf {
        let path = match path.strip_prefix("~").ok().zip(std::env::home_dir()) {
            Some((rest, home)) => home.join(rest),
            None => self.folder().join(path),
        };
        path::absolute(&path).unwrap_or(path)
    }

    fn folder(&self) -> &Path {
        self.path.parent().unwrap_or(Path::new(""))
    }

    /// Reads the file that a key names. An error points at that key.
    fn read(&self, path: &Spanned<PathBuf>) -> Result<String> {
        read(&self.resolve(path.get_ref())).map_err(|error| self.error(path.span(), error))
    }

    fn error(&self, at: Range<usize>, problem: impl std::fmt::Display) -> anyhow::Error {
        let line = 1 + self.text.bytes().take(at.start).filter(|byte| *byte == b'\n').count();
        usage(format!("{}, line {line}: {problem}", self.path.display()))
    }
}

/// A small text file that the config or the command line names.
pub(crate) fn read(path: &Path) -> Result<String> {
    let name = path.display().to_string();
    if fs::metadata(path).is_ok_and(|about| about.len() > MAX_FILE_BYTES) {
        return Err(usage(format!("{name} is over the limit of {} MB.", MAX_FILE_BYTES >> 20)));
    }
    let bytes = fs::read(path).map_err(|error| usage(format!("{name} cannot be read: {error}")))?;
    text::decode(&name, &bytes).map_err(usage)
}

/// An environment variable that holds no secret. An empty one counts as unset.
pub(crate) fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.is_empty())
}

/// Where the config is or belongs: in the current folder if that has one, and otherwise at the top
/// of the repository that the folder is in.
pub(crate) fn usual_path() -> PathBuf {
    let top = top_from_a_subfolder().filter(|_| !Path::new(DEFAULT_PATH).exists());
    // A config names programs to run, and anyone can write to a shared folder such as `/tmp`.
    let owner = |path: &Path| path.metadata().ok().map(|it| it.uid());
    let is_own = |file: &PathBuf| owner(file).is_none_or(|it| Some(it) == owner(Path::new(".")));
    top.map(|top| top.join(DEFAULT_PATH)).filter(is_own).unwrap_or(DEFAULT_PATH.into())
}

/// The top of the repository, if the current folder is below it.
pub(crate) fn top_from_a_subfolder() -> Option<PathBuf> {
    let here = std::env::current_dir().ok()?;
    let top = here.ancestors().find(|it| it.join(".git").exists())?;
    (top != here).then(|| top.into())
}

fn data_folder(places: &Places) -> Result<PathBuf> {
    let usual = || {
        let folders = etcetera::choose_base_strategy().ok()?;
        Some(folders.state_dir().unwrap_or(folders.data_dir()).join("tollgate"))
    };
    let folder = places.data.clone().or_else(usual);
    let folder = folder.ok_or_else(|| usage("There is no home folder. Pass --data DIR."))?;
    path::absolute(folder).map_err(|error| usage(format!("--data: {error}")))
}
