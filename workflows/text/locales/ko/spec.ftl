# From a request to an issue.


## Steps. They follow "Now" and "Failed while", and the API shows them in English.

step_finding_contexts = 관련 도메인 분석
step_finding_similar = 비슷한 이슈 검색
step_similar = 비슷한 이슈 확인
step_drafting = 초안 작성
step_draft = 초안 검토
step_revising = 초안 수정
step_creating_issue = 이슈 생성

## The request's form. Slack takes 24 characters in a title or on a form's button.

spec_form_feat = 기능 요청
spec_form_fix = 버그 제보
spec_form_refactor = 리팩터링 제안
spec_submit = 제출
field_name = 기능 이름
hint_name = 한 줄로 적어 주세요. 예: 포인트로 결제하기
field_title = 제목
hint_title = 한 줄로 적어 주세요. 예: 장바구니 합계가 잘못 표시됨
field_target = 대상
hint_target = 바꿀 코드를 적어 주세요. 예: 주문 검증 로직
field_background = 배경
hint_feat_background = 누구에게, 왜 필요한가요?
hint_refactor_background = 지금 코드의 어떤 점이 불편한가요?
field_features = 필요한 기능
hint_features = 사용자가 무엇을 할 수 있어야 하나요? 한 줄에 하나씩 적어 주세요.
field_constraints = 제약 사항
hint_constraints = 바뀌면 안 되는 것을 적어 주세요. 예: 공개 API는 그대로 유지
field_design = 디자인 요구 사항
hint_design = 원하는 화면을 설명하거나 디자인 링크를 붙여 주세요.
field_symptom = 증상
hint_symptom = 어떤 문제가 생기나요? 오류 메시지가 있으면 붙여 주세요.
field_reproduction = 재현 방법
hint_reproduction = 재현하는 순서를 적어 주세요. 예: 1. 상품 두 개를 담는다. 2. 하나를 뺀다.
field_expected = 기대 동작
field_related_areas = 관련 영역
hint_related_areas = 관련이 있어 보이는 화면, 모듈, 파일을 적어 주세요.
field_as_is = 현재 구조
field_to_be = 목표 구조
spec_request_too_long = 요청은 최대 { $limit }자까지 쓸 수 있습니다.
spec_no_such_field = { $kind } 요청에는 { $name } 항목이 없습니다. 사용할 수 있는 항목: { $all }.
spec_field_empty = { $label } 항목을 입력해 주세요.
spec_title_empty = 제목({ $field })을 입력해 주세요.
spec_title_too_long = 제목({ $field })은 최대 { $limit }자까지 쓸 수 있습니다.

## Similar issues.

similar_title = 비슷한 이슈가 있습니다
similar_line = { $issue }: { $state }, **{ $likeness }**.
similar_open = 열림
similar_closed = 닫힘
similar_duplicate = 중복
similar_related = 관련 있음
similar_text = 내용이 비슷함
similar_unjudged = 모델을 사용하지 않아 텍스트 검색만으로 순위를 매겼습니다.
similar_separate = 별도 이슈로 만들기
similar_sub_issue = 하위 이슈로 추가
similar_blocker = 선행 이슈로 추가
similar_stop = 중복이므로 중단
spec_pick_issue = 목록에 있는 이슈 중 하나를 선택해 주세요.
spec_not_shortlisted = #{ $number } 이슈는 후보 목록에 없습니다.
spec_outcome_duplicate = #{ $number } 이슈와 중복이어서 새 이슈를 만들지 않았습니다

## The draft's card and its forms.

spec_draft_title = 이 이슈를 만들까요?
spec_accept = 승인
spec_revise = 수정 요청
spec_edit = 직접 편집
spec_restart = 처음부터 다시
spec_back = 초안으로 돌아가기
spec_no_model = 모델을 사용하지 않습니다. 입력한 내용이 그대로 템플릿에 들어가고, 수정 요청은 메모로 추가됩니다.
spec_no_glossary_or_readme = 저장소에 { $glossary } 파일도 README도 없습니다.
spec_no_glossary = 저장소에 { $glossary } 파일이 없어 { $readme } 파일을 참고했습니다.
spec_proposes_context = 용어집에 없는 컨텍스트를 제안합니다. 제안을 빼려면 초안을 직접 편집해 주세요.
spec_template_failed = 저장소의 템플릿에 오류가 있어 기본 템플릿을 사용했습니다: { $detail }
spec_too_long = **초안이 너무 길어 승인할 수 없습니다.** 현재 { $length }자이고 최대 { $limit }자입니다. 수정을 요청하거나 직접 편집해 주세요.
spec_code_search_failed = 코드 검색에 실패해 구현 단계를 코드와 대조하지 못했습니다. { $cause }
spec_revise_title = 초안 수정 요청
spec_feedback = 무엇을 바꿀까요?
spec_feedback_hint = 예: 비회원도 쓸 수 있어야 합니다. 환불은 빼 주세요.
spec_feedback_missing = 바꿀 내용을 적어 주세요.
spec_edit_title = 초안 편집
spec_save = 저장
spec_title_hint = 이슈 제목을 한 줄로 적어 주세요.
spec_section_hint = 마크다운으로 적어 주세요. 비워 두면 이 항목이 빠집니다.
spec_no_such_section = { $name } 항목은 없습니다. 사용할 수 있는 항목: { $all }.

## What a draft's card says above the body. Waiting gates hold a hash of this text, so it never changes.

shown_repo = 저장소: { $repo }
shown_labels = 라벨: { $labels }
shown_type = 유형: { $name }
shown_sub_issue = 상위 이슈: { $issue }
shown_blocks = 후속 이슈: { $issue }

## The issue.

section_about = 개요
section_goal = 목표
section_goals = 목표
section_use_cases = 사용 사례
section_new_features = 새 기능
section_additional_info = 추가 정보
section_problems = 문제점과 제안
section_problem = 문제
section_suggestion = 제안
section_steps = 구현 단계
section_domain_rules = 도메인 규칙
section_criteria = 완료 조건
section_open_questions = 확인이 필요한 사항
section_notes = 메모
section_contexts = 바운디드 컨텍스트
section_new_contexts = 새 컨텍스트 제안
spec_context_named = 요청에 언급되어 있습니다.
spec_proposed_entry = { $glossary }에 추가할 항목: { $entry }
spec_unverified = 코드로 확인하지 않음
question_background = 왜 필요한가요?
question_features = 정확히 무엇을 만들어야 하나요?
question_symptom = 정확히 어떤 문제가 생기나요?
question_reproduction = 어떻게 하면 재현되나요?
question_expected = 원래는 어떻게 동작해야 하나요?
question_as_is = 지금은 어떻게 되어 있나요?
question_to_be = 어떻게 바뀌어야 하나요?
question_done = 완료되었는지 어떻게 확인하나요?
spec_credit = { $requester } 님이 { $place } 요청했고, { $approver } 님이 승인했습니다(버전 { $revision }).

## Once the draft is accepted.

spec_created = 이슈를 만들었습니다: { $issue }
spec_outcome_created = #{ $number } 이슈를 만들었습니다
spec_not_created = 이슈를 만들지 않았습니다.
spec_created_after_cancel = 취소하기 전에 이슈가 이미 만들어졌습니다: { $issue }. 필요 없으면 닫아 주세요.
spec_cancelled_while_relating = 취소하기 전에 이슈가 이미 만들어졌습니다: { $issue }. 다른 이슈와의 연결은 빠졌을 수 있습니다.
spec_request_kept = 다시 필요할 수 있어 요청 내용을 남겨 둡니다.
spec_forge_dropped = Tollgate 계정에 쓰기 권한이 없어 다음 항목이 빠진 것으로 보입니다: { $dropped }. 직접 추가해 주세요.
spec_is_sub_issue = #{ $number } 이슈를 #{ $other }의 하위 이슈로 연결했습니다.
spec_blocks = #{ $number } 이슈를 #{ $other }의 선행 이슈로 연결했습니다.
spec_is_no_sub_issue = #{ $number } 이슈는 만들었지만 #{ $other }의 하위 이슈로 연결하지 못했습니다. 직접 연결해 주세요.
spec_does_not_block = #{ $number } 이슈는 만들었지만 #{ $other }의 선행 이슈로 연결하지 못했습니다. 직접 연결해 주세요.

## After the issue exists, the request's card follows its delivery.

request_in_work = 구현을 시작했습니다.
request_in_review = 변경 사항이 리뷰를 기다리고 있습니다: { $pull }.
request_done = 요청하신 내용이 병합되었습니다: { $pull }.
request_done_in_part = 요청하신 내용 중 일부가 병합되었습니다: { $pull }.
request_work_stopped = 구현이 취소되었습니다.
request_agent_is_elsewhere = 여기서는 어시스턴트가 답합니다. 이 이슈를 구현하는 에이전트에게는 전달되지 않으니, { $thread }에서 Tollgate를 멘션해 주세요.
request_delivery_thread = 구현 스레드
