use super::*;

const TEST: (&str, &str) = ("tests/test_shop.py", "");
const PYTEST: &str = ". .venv/bin/activate && python -m pytest";
const PACKAGE: &str = "[build-system]\n[project]\nname = 'shop'\nrequires-python = '>=3.9'\n";

/// What follows `pip install` in each command.
fn installs(files: &[(&str, &str)]) -> Vec<String> {
    let setup = detect(&[files, &[TEST]].concat()).setup;
    assert_eq!(setup[0], "python3 -m venv .venv");
    setup[1..].iter().map(|it| it.strip_prefix(".venv/bin/pip install ").unwrap().into()).collect()
}

#[test]
fn pip_finds_what_the_tests_need_wherever_it_is_declared() {
    let extras =
        format!("{PACKAGE}[project.optional-dependencies]\ntests = ['pytest']\ndev = ['tox']");
    assert_eq!(installs(&[("pyproject.toml", &extras)]), ["-e '.[tests]'"]);

    let groups =
        format!("{PACKAGE}[dependency-groups]\na = ['pytest']\ndev = [{{ include-group = 'a' }}]");
    assert_eq!(installs(&[("pyproject.toml", &groups)]), ["'pip>=25.1'", "-e . --group dev"]);

    let script = "setup(extras_require={'test': ['a[b]', 'pytest>=7']})";
    assert_eq!(installs(&[("setup.py", script)]), ["-e '.[test]'"]);

    let cfg = "[options.extras_require]\ntesting =\n  mock\n  pytest\n";
    assert_eq!(installs(&[("setup.py", ""), ("setup.cfg", cfg)]), ["-e '.[testing]'"]);

    let files = [
        ("requirements.txt", "flask"),
        ("requirements/dev.txt", "-r a.txt"),
        ("requirements/a.txt", "pytest"),
    ];
    assert_eq!(
        installs(&files),
        ["requirements.txt", "requirements/dev.txt"]
            .map(|it| format!("--only-binary :none: -r {it}"))
    );

    let tox = "[a]\nb = pytest>=7\n[testenv]\ndeps =\n  {[a]b}\n  py27: mock\n  -r{toxinidir}/more.txt\ncommands = pytest {posargs}";
    let files = [("setup.py", ""), ("tox.ini", tox), ("more.txt", "")];
    assert_eq!(installs(&files), ["-e . 'pytest>=7'", "--only-binary :none: -r more.txt"]);
}

#[test]
fn an_application_is_not_built_and_gets_the_pytest_that_it_assumes() {
    let app =
        "[project]\ndependencies = ['flask>=3']\n[tool.pytest.ini_options]\naddopts = '--cov'";
    assert_eq!(installs(&[("pyproject.toml", app)]), ["'flask>=3'", "pytest pytest-cov"]);
    let django = detect(&[("requirements.txt", "django"), ("manage.py", ""), TEST]);
    assert_eq!(django.checks, [". .venv/bin/activate && python manage.py test"]);
}

#[test]
fn ci_says_what_to_install_and_which_tests_to_run() {
    let manifest = format!("{PACKAGE}[project.optional-dependencies]\nyaml = ['a']\ndocs = ['b']");
    let ci = workflow(&[
        "python -m pip install -U pip tox\npip install -e '.[yaml]' pytest django==${{ matrix.django }}",
        "PYTHONPATH=lib coverage run -m pytest -m 'not slow' --cov shop -n ${{ env.N }} tests",
    ]);
    let files = [("pyproject.toml", &*manifest), (WORKFLOW, &ci), ("shop/a.py", ""), TEST];
    assert_eq!(installs(&files), ["-e '.[yaml]' pytest"]);
    let tests = ". .venv/bin/activate && PYTHONPATH=lib python -m pytest -m 'not slow' tests";
    assert_eq!(detect(&files).checks, [tests]);
}

#[test]
fn uv_syncs_the_lock_file_with_a_python_that_is_there() {
    let manifest = format!(
        "{PACKAGE}[dependency-groups]\ndev = ['ruff']\ntests = ['pytest']\ndocs = ['sphinx']\n\
         [tool.ruff]\nfix = true\n[tool.uv.workspace]\nmembers = ['libs/*']"
    );
    let files = [
        ("pyproject.toml", &*manifest),
        ("uv.lock", ""),
        (".python-version", "3.99"),
        TEST,
        ("libs/a/pyproject.toml", PACKAGE),
        ("libs/a/test_a.py", ""),
    ];
    let sync = "uv sync --locked --all-packages --python '>=3.9' --group tests";
    let found = detect(&files);
    assert_eq!(found.setup, [sync]);
    assert_eq!(found.checks, [PYTEST, ". .venv/bin/activate && ruff check --no-fix"]);

    let bootstrap = "cd && python3 -m venv uv && uv/bin/pip install uv".to_owned();
    assert_eq!(detect_with("", &files).setup, [bootstrap, format!("~/uv/bin/{sync}")]);
}

#[test]
fn poetry_gets_its_optional_test_group_and_installs_only_a_package_that_exists() {
    let manifest = "[tool.poetry]\nname = 'my-shop'\n[tool.poetry.group.test]\noptional = true\n\
                    dependencies = { pytest = '*' }\n[tool.poetry.group.docs]\noptional = true";
    let install = "POETRY_VIRTUALENVS_IN_PROJECT=true poetry install --with test";
    assert_eq!(
        detect(&[("pyproject.toml", manifest), TEST]).setup,
        [format!("{install} --no-root")]
    );
    assert_eq!(
        detect(&[("pyproject.toml", manifest), TEST, ("my_shop/a.py", "")]).setup,
        [install]
    );
}

#[test]
fn only_pinned_linters_that_ci_runs_are_checks() {
    let ci = workflow(&["pip install -r requirements.txt", "make lint", "pytest"]);
    let make =
        "CODE = tests\nlint:\n\t@ruff check $(CODE)\n\tblack .\n\tmypy --strict tests\n\tflake8";
    let requirements = "pytest\nruff==1\nblack==1\nmypy==1\nflake8";
    let found =
        detect(&[("requirements.txt", requirements), ("Makefile", make), (WORKFLOW, &ci), TEST]);
    let checks = Vec::from_iter(found.checks.iter().map(|it| it.split(" && ").last().unwrap()));
    assert_eq!(checks, ["python -m pytest", "ruff check --no-fix tests", "mypy --strict tests"]);
}

#[test]
fn tasks_show_how_the_tests_run() {
    let unittest = "python -m unittest discover -s tests";
    for (file, text, check) in [
        (
            "justfile",
            "test *args:\n    uv run python -m unittest discover -s tests {{args}}",
            unittest,
        ),
        (
            "Taskfile.yml",
            "tasks: { test: { cmds: [{ task: a }] }, a: 'pytest tests' }",
            "python -m pytest tests",
        ),
        (
            "pyproject.toml",
            "[tool.poe.tasks]\ntest.cmd = 'pytest -k fast'",
            "python -m pytest -k fast",
        ),
        (
            "tox.ini",
            "[testenv]\ncommands = {envpython} -m unittest {posargs:discover -s tests}",
            unittest,
        ),
        ("Makefile", "test: data\n\tpython -m unittest\ndata:\n\tpython generate.py", "make test"),
    ] {
        let found = detect(&[("setup.py", ""), (file, text), TEST]);
        assert_eq!(found.checks, [format!(". .venv/bin/activate && {check}")], "{file}");
    }
}

#[test]
fn pytest_finds_the_projects_own_tests_and_those_that_are_added_later() {
    let check = |files: &[(&str, &str)]| detect(&[files, &[("setup.py", "")]].concat()).checks;
    assert_eq!(check(&[TEST, ("examples/test_a.py", "")]), [format!("{PYTEST} --ignore examples")]);
    assert_eq!(check(&[("test_app.py", "")]), [PYTEST]);
    let with_apps = format!("{PYTEST} -o 'python_files=test_*.py *_test.py tests.py'");
    assert_eq!(check(&[("orders/tests.py", ""), ("users/tests/test_u.py", "")]), [with_apps]);
    assert_eq!(check(&[TEST, ("pytest.ini", "testpaths = a")]), [PYTEST]);
    let inner = [("api/pyproject.toml", PACKAGE), ("api/tests/test_a.py", "")];
    assert_eq!(check(&inner), [format!("cd api && {PYTEST}")]);
}

#[test]
fn tests_that_are_marked_as_needing_the_internet_are_left_out() {
    for settings in [
        (
            "pyproject.toml",
            "[tool.pytest.ini_options]\nmarkers = [\n  'slow',\n  'network: calls out',\n]",
        ),
        ("pytest.ini", "[pytest]\nmarkers =\n    network\n"),
    ] {
        let checks = detect(&[TEST, ("setup.py", ""), settings]).checks;
        assert_eq!(checks, [format!("{PYTEST} -m 'not network'")]);
    }
}

#[test]
fn tests_of_proxy_support_do_not_see_the_sandboxs_proxy() {
    let checks = detect(&[("tests/client/test_proxies.py", ""), ("setup.py", "")]).checks;
    let unset = "unset HTTP_PROXY HTTPS_PROXY NO_PROXY http_proxy https_proxy no_proxy";
    assert_eq!(checks, [format!("{unset} && {PYTEST}")]);
}
