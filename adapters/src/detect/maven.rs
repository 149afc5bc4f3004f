//! The JVM, with Maven.

use super::ci::Ci;
use super::project::Project;
use super::repository::{Folder, is_among};

pub(super) fn project(folder: Folder, ci: &Ci) -> Option<Project> {
    let ci_runs = |programs| ci.steps_in(folder).any(|step| is_among(step.program(), programs));
    let uses_gradle = folder.first_of("build.gradle build.gradle.kts").is_some()
        && ci_runs("gradle gradlew")
        && !ci_runs("mvn mvnw");
    if !folder.has("pom.xml") || uses_gradle {
        return None;
    }
    // The wrapper downloads the version that the team uses from Maven Central, which is allowed.
    let has_wrapper = folder.has("mvnw") && folder.has(".mvn/wrapper/maven-wrapper.properties");
    let maven = if has_wrapper && !folder.is_installed("mvn") { "sh mvnw -B" } else { "mvn -B" };
    // One module may need another's archive. `verify` would add tests that need servers.
    let phase = if folder.text("pom.xml").contains("<module>") { "package" } else { "test" };
    // Going through the phases without compiling fetches the plug-ins and the dependencies, and
    // reads no sources. Some plug-ins cannot do without the classes. `dependency:go-offline` is no
    // alternative, since it fails on modules that depend on each other.
    let fetch = format!("{maven} -q {phase} -Dmaven.main.skip -Dmaven.test.skip");
    Some(Project {
        setup: vec![format!("{{ {fetch} || {maven} -q {phase} -DskipTests; }}")],
        tests: vec![format!("{maven} {phase}")],
        ..Project::at(folder)
    })
}
