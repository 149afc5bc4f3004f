//! A package together with its members, if it has any.

use itertools::{Itertools, chain};

use super::manager::Manager;
use super::package::Package;
use crate::detect::repository::is_aside;
use crate::detect::step::Step;
use crate::detect::tasks::scripts::runs_in_members;
use crate::detect::unfit::is_unfit;
use crate::json::text;

const MAX_CANDIDATES: usize = 12;

pub(super) struct Workspace<'a> {
    pub(super) root: Package<'a>,
    pub(super) members: Vec<Package<'a>>,
    pub(super) manager: Manager,
    /// The steps of each CI job in the root's folder.
    pub(super) jobs: Vec<Vec<&'a Step>>,
}

impl<'a> Workspace<'a> {
    /// With install scripts off, a manager also leaves out `pretest` and its like.
    pub(super) fn run(&self, script: &str) -> String {
        let before = format!("pre{script}");
        let is_needed = self.manager.skips_pre_scripts() && self.root.is_fit(&before);
        let scripts = chain!(is_needed.then_some(before.as_str()), [script]);
        scripts.map(|script| self.manager.run(script)).join(" && ")
    }

    /// Without examples and the like.
    pub(super) fn own_members(&self) -> impl Iterator<Item = &Package<'a>> {
        self.members.iter().filter(|member| !is_aside(self.root.path_to(member.folder)))
    }

    /// A script that hands over to the members is only as fit as theirs are.
    pub(super) fn is_fit(&self, script: &str) -> bool {
        let is_fit_in_members = |step: &Step| {
            let members = match step.has("--filter -F --scope --workspace -w workspace --projects")
            {
                true => Vec::from_iter(self.own_members()),
                false => Vec::from_iter(&self.members),
            };
            step.operands().take(MAX_CANDIDATES).all(|name| {
                let having = members.iter().filter(|member| member.has_script(name));
                !having.flat_map(|member| member.steps(name)).any(|step| is_unfit(&step))
            })
        };
        let steps = self.root.steps(script);
        let handing_over = steps.iter().filter(|step| runs_in_members(step));
        self.root.is_fit(script) && handing_over.take(MAX_CANDIDATES).all(is_fit_in_members)
    }

    /// Those that are fit, without any that an earlier one starts.
    pub(super) fn fit_among(&self, scripts: impl IntoIterator<Item: AsRef<str>>) -> Vec<String> {
        let (mut fit, mut covered) = (Vec::new(), Vec::<String>::new());
        for script in scripts.into_iter().take(MAX_CANDIDATES) {
            let script = script.as_ref();
            if !covered.iter().any(|name| name == script) && self.is_fit(script) {
                fit.push(script.into());
                covered.extend(self.root.scripts_in(script));
            }
        }
        fit
    }

    /// Runs the script in each member in which it is fit.
    pub(super) fn run_in_members(&self, script: &str) -> Vec<String> {
        let fit = Vec::from_iter(self.own_members().filter(|member| member.is_fit(script)));
        if fit.is_empty() {
            return Vec::new();
        }
        let all = chain!([&self.root], &self.members).filter(|it| it.has_script(script)).count();
        if let Some(command) = self.manager.run_in_all(script).filter(|_| fit.len() == all) {
            return vec![command];
        }
        let named = fit.iter().map(|it| (self.root.path_to(it.folder), text(&it.manifest["name"])));
        self.manager.run_in(&Vec::from_iter(named), script)
    }
}
