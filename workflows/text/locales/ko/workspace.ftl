## Running git on the host. `said` is what git printed.

git_cannot_run = git을 실행할 수 없습니다({ $error }). git을 설치해 주세요.
git_output_lost = git의 출력을 저장할 수 없습니다: { $error }.
git_output_too_large = git의 출력이 워커 작업의 한도인 { $limit }MB를 넘습니다.
git_too_old = 작업 폴더를 만들려면 git { $needed } 이상이 필요합니다(현재: { $said }). 업데이트한 뒤 다시 시도해 주세요. Ubuntu 22.04에서는 ppa:git-core/ppa에서 새 버전을 받을 수 있습니다.
git_was_stopped = git이 중단되었습니다({ $status }).
git_failed_locally = Tollgate의 데이터 폴더에서 git 명령이 실패했습니다({ $said }). 디스크를 확인한 뒤 다시 시도해 주세요.
git_too_slow = git 명령이 1분 안에 끝나지 않았습니다. 더 단순한 패턴이나 더 좁은 경로로 시도해 주세요.
git_diff_unreadable = git이 알려 준 변경 파일 목록을 읽을 수 없습니다.

## What has failed at a remote. One of the remedies below may follow.

git_list_failed = { $repo } 저장소의 브랜치 목록을 가져오지 못했습니다({ $said }).
git_fetch_failed = { $repo } 저장소에서 { $name } 내용을 가져오지 못했습니다({ $said }).
git_push_failed = { $repo } 저장소에 { $branch } 브랜치를 푸시하지 못했습니다({ $said }).
git_remedy_checked_out = 그 브랜치를 체크아웃한 폴더에서 다른 브랜치로 전환한 뒤 다시 시도해 주세요.
git_remedy_race = 같은 순간에 다른 곳에서 브랜치를 변경했습니다.
git_remedy_proxy_login = 프록시가 사용자 이름과 비밀번호를 요구합니다. HTTPS_PROXY에 넣어 주세요.
git_remedy_proxy_refuses = 프록시에서 저장소 서버를 허용하거나 그 호스트를 NO_PROXY에 추가해 주세요.
git_remedy_workflows = Tollgate 계정에는 워크플로 파일을 바꿀 권한이 없습니다. 브랜치를 직접 업데이트하거나 작업을 취소해 주세요.
git_remedy_rejected = 저장소의 규칙이나 훅에서 Tollgate 계정이 이 브랜치에 푸시할 수 있게 허용한 뒤 다시 시도해 주세요.
git_remedy_credential = 인증 정보가 없거나 거부되었습니다. { $variables } 값을 갱신하거나 앱의 ID와 키를 확인한 뒤 Tollgate를 재시작해 주세요.
git_either = { $first } 또는 { $second }
git_remedy_write_access = Tollgate에 저장소 콘텐츠 쓰기 권한이 필요합니다.
git_remedy_ssh_key = Tollgate를 실행하는 사용자에게 SSH 키와 서버의 호스트 키를 등록하거나, `clone_url`에 https 주소를 써 주세요.
git_remedy_moved = 저장소가 옮겨졌으며, 새 주소로는 인증 정보를 보내지 않습니다. 설정에 새 이름이나 `clone_url`을 적어 주세요.
git_remedy_not_found = 저장소 이름과 `clone_url`이 맞는지, Tollgate 계정이 저장소를 볼 수 있는지 확인해 주세요.
git_remedy_ownership = 신뢰하는 저장소라면 Tollgate를 실행하는 사용자의 git 설정에서 `safe.directory`에 추가해 주세요.
git_remedy_missing_objects = `--filter`로 클론한 저장소처럼 이력의 일부가 없습니다. 그 저장소에서 `git fetch --refetch --no-filter`를 실행한 뒤 다시 시도해 주세요.
git_remedy_no_ssh = openssh-client를 설치하거나 `clone_url`에 https 주소를 써 주세요.
git_remedy_certificate_expired = 서버 인증서를 갱신하거나 Tollgate 서버의 시계를 맞춰 주세요.
git_remedy_certificate_name = 서버 인증서가 다른 이름으로 발급되어 있습니다. 주소에 그 이름을 써 주세요.
git_remedy_certificate_signer = 회사, 사내 프록시 또는 서버가 직접 서명한 인증서라면 서명자의 인증서를 [network]의 `ca_file`로 지정해 주세요.
git_remedy_disk_full = 디스크 공간을 확보한 뒤 다시 시도해 주세요.
git_remedy_connection = 주소와 네트워크를 확인해 주세요. 프록시를 쓴다면 HTTPS_PROXY도 확인해 주세요.

## Where a worktree starts. `setting` is one of the first three.

workspace_setting_base = Tollgate 설정의 `base`
workspace_setting_pipeline = 파이프라인 작업 폴더의 `branch` 또는 Tollgate 설정의 `base`
workspace_setting_head = 저장소의 HEAD
workspace_repo_unknown = { $repo } 저장소가 Tollgate 설정에 없습니다. [[repos]]에 추가하고 재시작한 뒤 다시 시도해 주세요.
workspace_repo_empty = { $repo } 저장소에 아직 커밋이 없습니다. 커밋을 추가한 뒤 다시 시도해 주세요.
workspace_no_branch = { $repo } 저장소에 { $branch } 브랜치가 없습니다. 브랜치를 만들거나 { $setting } 값을 바꾼 뒤 다시 시도해 주세요.
workspace_no_default_branch = { $repo } 저장소의 HEAD가 브랜치를 가리키지 않아 기본 브랜치가 없습니다. 브랜치를 체크아웃하거나 { $setting } 값을 지정한 뒤 다시 시도해 주세요.
workspace_bad_branch_name = git에서 쓸 수 없는 브랜치 이름입니다: { $branch }.
workspace_no_commit = { $repo } 저장소의 { $branch } 이력에 { $commit } 커밋이 없습니다.
workspace_no_pull = { $repo } 저장소에 #{ $number } PR이 없습니다. 번호를 확인해 주세요.
workspace_pull_branch_gone = { $repo } 저장소에서 PR #{ $number }의 브랜치가 삭제되었습니다. 복원한 뒤 다시 시도해 주세요.
workspace_ambiguous_ref = { $repo } 저장소에 이름이 같은 브랜치와 태그가 있습니다. refs/heads/{ $name } 또는 refs/tags/{ $name } 형식으로 지정해 주세요.
workspace_no_command = 설정에 /{ $name } 명령어가 있지만 { $branch } 브랜치에 { $path } 파일이 없습니다. 그 파일을 커밋하거나 설정을 바꾼 뒤 다시 시도해 주세요.
workspace_file_too_large = { $path } 파일이 최대 크기인 { $limit }KB를 넘습니다. 내용을 줄인 뒤 다시 시도해 주세요.
workspace_fetch_too_slow = 초안에 참고할 코드를 제때 가져오지 못했습니다.

## A worktree's files.

workspace_io_failed = { $path } 경로에서 작업할 수 없습니다: { $error }. 디스크와 폴더 소유자를 확인한 뒤 다시 시도해 주세요.
workspace_gone = { $path }에 있던 작업 폴더가 사라졌습니다. 다음 시도에서 다시 만듭니다.
workspace_commit_lost = 아직 푸시하지 않은 작업이 작업 폴더에 남아 있지 않습니다.
workspace_newly_filtered = .gitattributes에서 { $path } 파일에 Tollgate가 적용하지 않는 필터가 새로 지정되어 커밋을 푸시하지 않았습니다.
workspace_note_not_a_file = { $path } 파일이 링크이거나 일반 파일이 아니어서 읽지 않고 삭제했습니다. 다시 시도하면 에이전트가 새로 작성합니다.
workspace_note_too_large = { $path } 파일이 최대 크기인 { $limit }MB를 넘습니다. 다시 시도하면 에이전트가 새로 작성합니다.
workspace_secret_too_long = Tollgate의 시크릿 중 하나가 너무 길어서 변경 내용에 들어 있는지 검사할 수 없습니다.
workspace_bundle_refused = 워커가 보낸 파일을 받아들이지 않았습니다.
workspace_bundle_invalid = 이 작업에 맞는 올바른 git 번들이 아닙니다.
workspace_bundle_too_large = 추가되는 파일이 { $files }개 또는 { $megabytes }MB를 넘습니다.

## What cannot be committed. `files` is a list of the sentences that follow.

excluded_files = 작업 폴더에 커밋할 수 없는 항목이 있습니다. { $files } 다시 시도하면 이 항목들을 빼고 진행합니다.
excluded_link = { $path } 항목은 저장소 밖을 가리키는 링크입니다.
excluded_repository = { $path } 폴더는 별도의 git 저장소입니다.
excluded_submodule = { $path } 폴더는 서브모듈인데 안의 내용이 바뀌었습니다. 이 변경은 서브모듈의 저장소에 반영해야 합니다.
excluded_long_path = { $path } 경로가 { $limit }바이트를 넘습니다.
excluded_large = { $path } 파일이 최대 크기인 { $limit }MB를 넘습니다.
excluded_too_many = { $path } 항목을 포함하면 새 파일이 { $limit }개를 넘습니다.
excluded_too_much = { $path } 항목을 포함하면 변경 크기가 { $limit }MB를 넘습니다.
excluded_filtered = { $path } 파일에는 .gitattributes에서 git-crypt나 sops 같은 `filter`가 지정되어 있습니다. Tollgate는 필터를 적용하지 않으므로, 푸시하면 암호화되지 않은 채로 올라갑니다.
excluded_more = 그 밖에 { $count }개가 더 있습니다.
excluded_lfs_elsewhere = { $path } 파일은 Git LFS로 관리되는데, .lfsconfig에 저장소가 있는 곳과 다른 서버가 지정되어 있습니다. Tollgate는 그 서버에 업로드하지 않습니다.
excluded_misencoded = { $path } 파일의 인코딩이 .gitattributes에 지정된 `working-tree-encoding`과 다릅니다.

## What a worktree lacks. The first is followed by one of the next two, and then by the reason.

contents_missing = Tollgate가 { $path } 경로의 내용을 가져오지 못했습니다.
submodule_empty = 그래서 이 서브모듈은 빈 폴더로 남아 있습니다.
lfs_only_pointer = 그래서 이 Git LFS 파일은 포인터로만 남아 있습니다.
submodule_undeclared = 기준 브랜치의 .gitmodules에 없는 서브모듈이며, 다른 곳에 적힌 URL은 사용하지 않습니다.
submodule_bad_url = .gitmodules의 URL이 로컬 경로이거나 Tollgate가 읽지 않는 형식입니다. 상대 주소나 https, SSH 주소를 사용해 주세요.
submodule_remedy_forge = Tollgate 계정에 그 저장소의 읽기 권한을 주고, 해당 커밋이 푸시되어 있는지 확인해 주세요.
submodule_remedy_public = Tollgate는 그 호스트에 인증 정보를 보내지 않으므로, 저장소가 공개되어 있고 해당 커밋이 있어야 합니다.
submodule_remedy_local = Tollgate가 복제하는 저장소에서 `git submodule update --init --recursive`를 실행해 주세요.
lfs_over_limit = 이 파일까지 받으면 커밋의 LFS 용량이 한도인 { $limit }GB를 넘습니다.
lfs_over_job_limit = 이 파일까지 보내면 워커 작업의 용량이 한도인 { $limit }MB를 넘습니다.

## Talking to a Git LFS server. The first two say what Tollgate was doing.

lfs_doing_download = { $repo } 저장소의 파일 다운로드
lfs_doing_upload = { $repo } 저장소의 파일 업로드
lfs_remedy_access = 저장소에 Git LFS가 켜져 있고 용량이 남아 있는지, Tollgate 계정에 저장소 내용에 대한 권한이 있는지 확인해 주세요.
lfs_not_on_remote = 원격 저장소에 이 파일의 내용이 없습니다.
lfs_server_says = 서버의 응답은 다음과 같습니다: { $said }.
lfs_damaged = 서버가 보낸 내용의 크기나 SHA-256이 포인터에 적힌 값과 다릅니다.
lfs_upload_refused = Git LFS가 { $repo } 저장소에 올릴 파일을 거부해서 아무것도 푸시하지 않았습니다.
lfs_no_content = 커밋이 가리키는 Git LFS 객체({ $oid })가 Tollgate에도 원격 저장소에도 없습니다. `git lfs push`로 올린 뒤 다시 시도하거나 실행을 취소해 주세요.
lfs_bad_action = Git LFS 서버가 올바르지 않은 주소나 헤더, 또는 TLS를 쓰지 않는 주소를 알려 주었습니다.
lfs_no_server = { $repo } 저장소의 주소로는 Git LFS 서버를 알 수 없습니다. `clone_url`에 https 주소를 사용해 주세요.
lfs_ssh_failed = SSH로 { $repo } 저장소의 Git LFS 서버 접근 권한을 받지 못했습니다({ $said }).
workspace_test_file_gone = 계획이 작성된 뒤, 승인된 테스트가 들어 있는 { $file } 파일이 기준 브랜치에서 이동되거나 삭제되었습니다. 이 실행을 취소하고 이슈를 다시 맡겨 새 계획을 받아 주세요.
workspace_branch_deleted = { $branch } 브랜치가 삭제되어 아무것도 푸시하지 않았습니다. 이 PR이 계속 필요하면 PR에서 브랜치를 복원하세요.
