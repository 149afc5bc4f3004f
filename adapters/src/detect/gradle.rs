//! The JVM, with Gradle.

use super::ci::Ci;
use super::project::Project;
use super::repository::Folder;

pub(super) fn project(folder: Folder, _: &Ci) -> Option<Project> {
    folder.first_of("settings.gradle settings.gradle.kts build.gradle build.gradle.kts")?;
    // The `android` folder of an app that is written in JavaScript or Dart is built from there.
    if folder.path.ends_with("android") {
        return None;
    }
    // The wrapper downloads Gradle from a host that a sandbox cannot reach by default.
    let uses_wrapper = folder.has("gradlew") && !folder.is_installed("gradle");
    let gradle = if uses_wrapper { "sh gradlew --no-daemon" } else { "gradle --no-daemon" };
    // Gradle has no task that only downloads. Android and Kotlin Multiplatform name their tasks
    // after a variant or a target.
    let has = |part: &str| folder.files().any(|file| file.contains(part));
    let (compile, test) = if has("src/commonMain/") {
        ("jvmTestClasses", "jvmTest")
    } else if has("src/main/AndroidManifest.xml") {
        ("assembleDebugUnitTest", "testDebugUnitTest")
    } else {
        ("testClasses", "test")
    };
    Some(Project {
        setup: vec![format!("{gradle} {compile}")],
        tests: vec![format!("{gradle} {test}")],
        ..Project::at(folder)
    })
}
