# The local forge, whose issues and pull requests are files.

local_forge = 로컬 저장소
local_changes_requested = 리뷰어가 수정을 요청했습니다.
local_no_ci = { $repo } 저장소는 로컬 저장소라서 CI가 없습니다. 명령은 `script` 단계에서 실행해 주세요.
local_no_repository = { $path } 경로를 git 저장소로 읽을 수 없습니다({ $reason }).
local_commit_gone = { $path } 파일에 적힌 기준 브랜치나 커밋이 없어졌습니다.
local_no_file = { $item } 항목이 없습니다. { $path } 파일이 존재하지 않습니다.
local_unreadable = { $path } 파일을 읽을 수 없습니다: { $reason }.
local_unwritable = { $path } 경로에 쓸 수 없습니다: { $reason }.
local_folder_failed = { $path } 폴더의 파일을 읽거나 쓸 수 없습니다: { $reason }.
local_saved_meanwhile = Tollgate가 { $path } 파일을 수정하는 동안 다른 곳에서 파일을 저장했습니다.
local_correct_file = 파일을 고친 뒤 다시 시도해 주세요.

# What is wrong with a file. Each is the `reason` of `local_unreadable`.

local_bad_line = { $line }번째 줄: { $reason }
local_no_front_matter = 첫 줄이 `+++`가 아닙니다
local_front_matter_unclosed = 프런트 매터를 닫는 `+++` 줄이 없습니다
local_bad_state = `state` 값이 "open", "merged", "closed" 중 하나가 아닙니다
local_line_missing = { $line } 줄이 없습니다
## The head of a pull request's file. The files hold this text, and it is cut out when they are read, so it never changes.

local_pull_how_to =
    > 받아들이려면 이 브랜치를 기준 브랜치에 병합해 주세요. 스쿼시로 병합했다면 위의 `state`를 "merged"로 바꿔 주세요.
    > 거절하려면 "closed"로 바꿔 주세요. 수정을 요청하려면 이 파일 끝에 적고 저장해 주세요.
