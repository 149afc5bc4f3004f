# Plane. First come the requests, which complete "Plane refused to …".

plane_ask_account = API 키 계정 조회
plane_list_projects = { $workspace }의 프로젝트 목록 조회
plane_list_states = { $project }의 상태 목록 조회
plane_list_items = { $project }의 작업 항목 목록 조회
plane_create_item = { $project }의 작업 항목 생성
plane_move_item = { $project }의 { $number }번 작업 항목 상태 변경({ $state })

# Failures, and what to do about them.

plane_check_access = 설정 [plane]의 `workspace`가 맞는지, API 키의 계정이 프로젝트의 Member인지 확인해 주세요.
plane_check_address = 설정 [plane]의 `api_url`과 `workspace`가 맞는지, Plane이 최신 버전인지 확인해 주세요.
plane_key_refused = Plane이 API 키를 거부했습니다(403). PLANE_API_KEY를 갱신한 뒤 Tollgate를 재시작해 주세요.
plane_no_project = Plane 워크스페이스({ $workspace })에 API 키의 계정이 볼 수 있는 { $name } 프로젝트가 없습니다(볼 수 있는 프로젝트: { $known }). 설정 [repos.triage]의 `plane_project`를 고치거나 계정을 프로젝트에 추가해 주세요.
plane_no_projects = 없음
plane_project_archived = Plane의 { $project } 프로젝트가 보관 상태입니다. 프로젝트를 복원하거나 설정 [repos.triage]의 `plane_project`를 바꿔 주세요.
plane_no_state = { $project } 프로젝트의 { $group } 그룹에 상태가 없습니다. Plane의 프로젝트 설정에서 상태를 추가해 주세요.
plane_archive_items = 오래된 작업 항목을 보관 처리해 주세요.
plane_item_hidden = Plane의 { $project } 프로젝트에 { $issue } 이슈의 작업 항목이 있지만 목록에 나오지 않습니다. 프로젝트 보관함에서 복원하거나 삭제한 뒤 다시 시도해 주세요.
plane_address_too_long = 이슈(#{ $number })의 주소가 너무 길어서 검색할 수 없습니다.
