//! A home with toolchains and private files side by side, all of them on PATH.

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};

use super::{configure, pushed, scripted, shop};

const PRIVATE: [&str; 7] = [
    "bin/deploy.sh",
    "conda/.condarc",
    "conda/bin/.env",
    "conda/conda-meta/state",
    "conda/envs/dev/conda-meta/state",
    "conda/envs/prod/conda-meta/state",
    "conda/etc/conda/activate.d/keys.sh",
];

#[tokio::test]
async fn its_toolchains_and_named_programs_work_and_nothing_else_of_it_can_be_read() {
    let mut site = shop(&[], "").await;
    let home = site.folder().with_file_name("home");
    let install = |path: &str, script: &str| {
        site.write(home.join(path), format!("#!/bin/sh\n{script}\n"));
        fs::set_permissions(home.join(path), fs::Permissions::from_mode(0o755)).unwrap();
    };
    PRIVATE.iter().for_each(|path| install(path, &format!("# private: {path}")));
    // Each finds the rest of its installation from where its link leads.
    let runs_its_library = "exec \"$(dirname \"$(readlink -f \"$0\")\")/../lib/main\"";
    for (top, name) in
        [("conda", "python"), ("conda/envs/dev", "ruby"), (".local/share/pipx/lint", "lint")]
    {
        install(&format!("{top}/bin/{name}"), runs_its_library);
        install(&format!("{top}/lib/main"), &format!("echo {name} works"));
    }
    symlink("../.local/share/pipx/lint/bin/lint", home.join("bin/lint")).unwrap();
    let home = home.display();
    site.set_env(
        "PATH",
        &format!("{home}/bin:{home}/conda/envs/dev/bin:{home}/conda/bin:{}", site.env["PATH"]),
    );

    let script = format!(
        "{{ python; ruby; \"$tool\"; grep -rhs '^# private' {home}/bin {home}/conda; }} >seen.txt; true"
    );
    let config = format!("checks = ['lint']\nsandbox.env.tool = 'lint'\n{}", scripted(&script));
    configure(&site, &config);
    site.run_with(&["deliver", "1"], "approve\n").await.exits(0);
    assert_eq!(pushed(&site, "seen.txt").await, "python works\nruby works\nlint works\n");
    assert_eq!(site.events("delivery.checked").await[0]["results"][0]["passed"], true);
}
