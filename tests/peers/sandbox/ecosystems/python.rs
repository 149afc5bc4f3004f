use super::Project;
use crate::sandbox::packages::hold_wheel;

const FILES: &str = "https://files.pythonhosted.org";
const TEST: &str = "import pathlib, unittest, word
class Test(unittest.TestCase):
    def test(self):
        self.assertEqual(pathlib.Path('greeting.txt').read_text(), word.WORD)
";
const CHECK: &str = ". .venv/bin/activate && python -m unittest discover -s tests";

async fn project(files: &[(&str, &str)]) -> Project {
    let project = Project::with(&[files, &[("tests/test_shop.py", TEST)]].concat()).await;
    hold_wheel(&project.registry, FILES, &project.site).await;
    project
}

#[tokio::test]
async fn uv_with_a_group_that_ci_names_and_a_python_that_is_not_here() {
    let manifest = "[project]\nname = 'shop'\nversion = '1'\nrequires-python = '>=3.9'\n\
                    [dependency-groups]\nchecks = ['word']\n";
    let ci = "on: push\njobs:\n  test:\n    steps:\n      - run: uv sync --locked --group checks\n      \
              - run: uv run python -m unittest discover -s tests\n";
    let project = project(&[("pyproject.toml", manifest), (".github/workflows/ci.yml", ci)]).await;
    project.lock("uv.lock .python-version", "uv lock; echo 3.9.1 > .python-version").await;
    project.passes(&[CHECK]).await;
}

#[tokio::test]
async fn poetry_with_an_optional_group() {
    let manifest = format!(
        "[tool.poetry]\nname = 'shop'\nversion = '1'\nsource = [{{ name = 'own', url = '{FILES}/simple/' }}]\n\
         [tool.poetry.group.test]\noptional = true\ndependencies = {{ word = '*' }}\n\
         [tool.poe.tasks]\ntest = 'python -m unittest discover -s tests'\n"
    );
    project(&[("pyproject.toml", &manifest)]).await.passes(&[CHECK]).await;
}

#[tokio::test]
async fn pip_with_what_tox_would_install() {
    let tox = "[testenv]\ndeps = -rneeds.txt\ncommands = python -m unittest discover -s tests\n";
    let files = [("setup.cfg", ""), ("tox.ini", tox), ("needs.txt", "word==1.0\n")];
    project(&files).await.passes(&[CHECK]).await;
}
