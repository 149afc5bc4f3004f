//! The agents that need no entry in the config, as this machine has them.

use tollgate_adapters::sandbox::is_installed;
use tollgate_events::forge::Repo;
use tollgate_events::run::Place;
use tollgate_workflows::Refusal;
use tollgate_workflows::delivery::agent_for;

use super::Config;
use super::secrets::secret;

pub(crate) struct KnownAgent {
    /// It is also the name of its kind and of its program.
    pub(crate) name: &'static str,
    pub(crate) title: &'static str,
    /// Any one of them is enough.
    pub(crate) key_variables: &'static [&'static str],
}

impl KnownAgent {
    pub(crate) const CLAUDE: Self = Self {
        name: "claude",
        title: "Claude Code",
        key_variables: &["ANTHROPIC_API_KEY", "CLAUDE_CODE_OAUTH_TOKEN"],
    };
    const CODEX: Self = Self { name: "codex", title: "Codex", key_variables: &["OPENAI_API_KEY"] };

    /// One whose key is set comes first.
    pub(crate) fn installed() -> Option<Self> {
        let installed = [Self::CLAUDE, Self::CODEX].into_iter().filter(|it| is_installed(it.name));
        installed.min_by_key(|agent| !agent.has_key())
    }

    pub(crate) fn has_key(&self) -> bool {
        self.key_variables.iter().any(|variable| matches!(secret(variable), Ok(Some(_))))
    }
}

impl Config {
    /// The agent that delivers at a terminal. Without a config, any that is ready will do. A config
    /// without an agent means that none is wanted.
    pub(crate) fn agent_for(&self, asked: Option<String>, repo: &Repo) -> Result<String, Refusal> {
        let may_choose = asked.is_none() && self.source.is_none();
        agent_for(asked, repo, &Place::Terminal, &self.policy).or_else(|refusal| {
            let ready = KnownAgent::installed().filter(|agent| may_choose && agent.has_key());
            ready.map(|agent| agent.name.into()).ok_or(refusal)
        })
    }
}
