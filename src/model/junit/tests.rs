use rstest::rstest;

use super::TestResult::{Failed, Passed, Skipped};
use super::*;

fn read(reports: &[&str]) -> Result<Results, String> {
    let mut results = Results::default();
    for xml in reports {
        results.read(xml, &Masker::only([b"hunter22".to_vec()]))?;
    }
    Ok(results)
}

#[rstest]
#[case::no_mark("", "", Passed)]
#[case::empty_status("status=''", "", Passed)]
#[case::output_is_no_mark("", "<system-out><![CDATA[<failure/>]]> skipped</system-out>", Passed)]
#[case::flags_that_are_off("skipped='false' disabled='0' executed='True' timeout='9'", "", Passed)]
#[case::most_writers_skipped("", "<skipped/>", Skipped)]
#[case::most_writers_failure("", "<failure/>", Failed)]
#[case::most_writers_error("", "<error message='exited with error code 1'/>", Failed)]
#[case::googletest_ran("status='run' result='completed'", "", Passed)]
#[case::googletest_failed("status='run' result='completed'", "<failure/>", Failed)]
#[case::googletest_disabled("status='notrun' result='suppressed'", "", Skipped)]
#[case::googletest_skipped("status='run' result='skipped'", "", Skipped)]
#[case::ctest_disabled("status='disabled'", "<system-out>Disabled</system-out>", Skipped)]
#[case::ctest_not_found("status='notrun'", "<skipped message='Unable to find'/>", Skipped)]
#[case::ctest_failed("status='fail'", "", Failed)]
#[case::catch2_and_doctest_ran("status='run'", "", Passed)]
#[case::catch2_may_fail("status='run'", "<skipped message='!mayfail'/><failure/>", Failed)]
#[case::bazel_filtered("status='notrun' result='filtered'", "", Skipped)]
#[case::bazel_interrupted("status='run' result='interrupted'", "", Failed)]
#[case::bazel_cancelled("status='notrun' result='cancelled'", "", Failed)]
#[case::surefire_flaky("", "<flakyFailure><stackTrace/><error/></flakyFailure>", Passed)]
#[case::surefire_failed_every_try("", "<rerunError/>", Failed)]
#[case::testng_ignored("", "<ignored/>", Skipped)]
#[case::phpunit_warning("", "<warning>The data provider is invalid</warning>", Skipped)]
#[case::node_todo("", "<skipped type='todo' message='true'/>", Skipped)]
#[case::node_failed("failure='boom'", "", Failed)]
#[case::behave_untested("status='untested'", "", Skipped)]
#[case::teamcity_ignored("status='ignored'", "", Skipped)]
#[case::another_spelling("status='NOT_RUN'", "", Skipped)]
#[case::outcome("outcome='NotExecuted'", "", Skipped)]
#[case::flag("ignored='true'", "", Skipped)]
#[case::flag_with_a_reason("skipped='needs a network'", "", Skipped)]
#[case::not_executed("executed='False'", "", Skipped)]
#[case::marks_disagree("status='passed'", "<skipped/>", Skipped)]
#[case::unknown_status_of_a_failure("status='odd'", "<failure/>", Failed)]
#[case::prefixed_child("xmlns:j='urn:j'", "<j:skipped/>", Skipped)]
#[case::prefixed_attribute("xmlns:j='urn:j' j:status='disabled'", "", Skipped)]
#[case::default_namespace("xmlns='urn:j'", "<failure/>", Failed)]
fn the_worst_mark_on_a_test_counts(
    #[case] attributes: &str,
    #[case] children: &str,
    #[case] expected: TestResult,
) {
    let xml =
        format!("<testsuite><testcase name='a' {attributes}>{children}</testcase></testsuite>");
    assert_eq!(read(&[&xml]).unwrap().to_text(), format!("{expected} a\n"));
}

#[rstest]
#[case::totals_are_not_read(
    "<testsuite disabled='1' skipped='1' failures='1'><testcase name='a'/></testsuite>",
    "passed a\n"
)]
#[case::a_suite_that_failed_to_load(
    "<testsuites><testsuite name='A'><testcase name='a'/></testsuite>
     <testsuite name='B'><error/></testsuite></testsuites>",
    "failed B\npassed a\n"
)]
#[case::a_run_that_failed(
    "<testsuites><testcase name='a'/><failure/></testsuites>",
    "failed (suite)\npassed a\n"
)]
#[case::a_suite_that_failed_by_its_test(
    "<testsuite name='A' status='failed'><testcase name='a'><failure/></testcase></testsuite>",
    "failed a\n"
)]
#[case::a_disabled_suite(
    "<testsuite status='disabled'><testsuite><testcase name='a'/></testsuite></testsuite>",
    "skipped a\n"
)]
#[case::a_suite_skipped_after_its_tests(
    "<testsuites><testsuite><testcase name='a'/><skipped/></testsuite><testcase name='b'/></testsuites>",
    "skipped a\npassed b\n"
)]
#[case::one_name_in_two_suites(
    "<testsuites><testsuite name='L'><testcase name='a'/><testcase name='b'/></testsuite>
     <testsuite name='R'><testcase name='a'><failure/></testcase></testsuite></testsuites>",
    "passed L::a\nfailed R::a\npassed b\n"
)]
#[case::node_gives_every_test_one_class(
    "<testsuites><testcase classname='test' name='a'/>
     <testsuite name='L'><testsuite name='in'><testcase classname='test' name='a'/></testsuite></testsuite>
     <testsuite name='R'><testsuite name='in'><testcase classname='test' name='a'/></testsuite></testsuite>
     </testsuites>",
    "passed L::in::test::a\npassed R::in::test::a\npassed test::a\n"
)]
#[case::repeats_in_one_suite(
    "<testsuite name='L'><testcase name='a'><failure/></testcase><testcase name='a'/></testsuite>",
    "failed a\n"
)]
#[case::a_suite_in_front_gives_another_tests_name(
    "<testsuites><testsuite name='L'><testcase name='a'><failure/></testcase></testsuite>
     <testsuite name='R'><testcase name='a'/><testcase classname='L' name='a'/></testsuite></testsuites>",
    "failed L::a\npassed R::a\n"
)]
#[case::prefixed_elements(
    "<j:testsuite xmlns:j='urn:j'><j:testcase name='a'/></j:testsuite>",
    "passed a\n"
)]
#[case::doctype("<!DOCTYPE testsuite SYSTEM 'junit.dtd'><testcase name='a'/>", "passed a\n")]
#[case::unused_entities(
    "<!DOCTYPE a [<!ENTITY b '<testcase name=\"b\"/>'>]><testcase name='a'/>",
    "passed a\n"
)]
#[case::forbidden_characters_in_output(
    "<testcase name='a'><failure message='&#0;'>&#27;[0m &#x0; &#55357; \u{1b} &lt;</failure></testcase>",
    "failed a\n"
)]
#[case::forbidden_characters_in_names(
    "<testsuite><testcase name='a&#27;&#10;&amp;'/><testcase name='b&#0;'/></testsuite>",
    "passed a &\npassed b&#0;\n"
)]
#[case::secrets(
    "<testsuites><testsuite name='hunter22'><testcase name='a hunter&#27;22'/></testsuite>
     <testcase name='a hunter22'/></testsuites>",
    "passed [redacted]::a [redacted]\npassed a [redacted]\n"
)]
fn a_report_lists_its_tests(#[case] xml: &str, #[case] expected: &str) {
    let results = read(&[xml]).unwrap();
    assert_eq!(results.to_text(), expected);
    assert_eq!(Results::from_text(expected).tally(), results.tally());
}

#[test]
fn a_suite_is_the_same_in_every_file() {
    let report = |suite| format!("<testsuite name='{suite}'><testcase name='a'/></testsuite>");
    let results = read(&[&report("L"), &report("R"), &report("L")]).unwrap();
    assert_eq!(results.to_text(), "passed L::a\npassed R::a\n");
}

#[rstest]
#[case::unknown_status(
    "<testsuite>\n<testcase name='a' status='run' result='odd'/></testsuite>",
    r#"line 2: cannot tell whether "a" passed: its status is "odd""#
)]
#[case::unknown_status_of_a_suite("<testsuite name='A' status='hunter22'/>", r#""[redacted]""#)]
#[case::entity_in_text("<!DOCTYPE a [<!ENTITY b '<failure/>'>]><testcase>&b;</testcase>", "&b;")]
#[case::entity_in_a_name("<!DOCTYPE a [<!ENTITY b '&b;&b;'>]><testcase name='&b;'/>", "entity")]
#[case::cut_short("<testsuite><testcase name='a'/>", "cut short")]
#[case::mismatched("<testsuite><testcase name='a'></testsuite>", "expected")]
#[case::two_statuses("<testcase status='run' status='notrun'/>", "duplicated")]
#[case::not_xml("3 tests passed", "no XML element")]
fn what_cannot_be_told_is_refused(#[case] xml: &str, #[case] cause: &str) {
    let error = read(&[xml]).unwrap_err();
    assert!(error.contains(cause), "{error}");
}

#[rstest]
#[case::in_full("app::logsIn", "app::logsIn", true)]
#[case::without_class("app::logsIn", "logsIn", true)]
#[case::without_group("Login > works", "works", true)]
#[case::gradle("a.LoginTest::logsIn()", "logsIn", true)]
#[case::gradle_with_class("a.LoginTest::logsIn()", "LoginTest::logsIn", true)]
#[case::kotlin("a.LoginTest::logs in()", "logs in", true)]
#[case::junit_5("a.LoginTest::logsIn(String, int)[2]", "logsIn", true)]
#[case::junit_5_with_types("a.LoginTest::logsIn(String)[2]", "logsIn(String)", true)]
#[case::surefire("a.LoginTest::logsIn{String}[2]", "logsIn", true)]
#[case::dotnet("App.Tests(1)::LogsIn(user: \"a::b\")", "LogsIn", true)]
#[case::pytest("test_app::test_login[a::b/c]", "test_login", true)]
#[case::googletest("Few/Login::Works/0", "Works", true)]
#[case::go("example.com/app::TestLogin/as_admin", "TestLogin", true)]
#[case::phpunit("LoginTest::testLogin with data set #0", "testLogin", true)]
#[case::rstest("app::logs_in::case_1_admin", "logs_in", true)]
#[case::part_of_a_word("app::relogsIn()", "logsIn", false)]
#[case::a_longer_name("app::logsInTwice()", "logsIn", false)]
#[case::a_parameter("app::other(a, logsIn())", "logsIn", false)]
#[case::a_class_with_parameters("logsIn[1]::other", "logsIn", false)]
#[case::a_folder("login/a.test.ts::other", "login", false)]
#[case::a_word_in_a_sentence("calls login() twice", "login", false)]
#[case::no_name("app::[1] ana", "", false)]
fn a_test_answers_to_its_short_name(#[case] name: &str, #[case] wanted: &str, #[case] is_it: bool) {
    let results = Results::from_text(&format!("passed {name}\n"));
    assert_eq!(results.of(wanted), is_it.then_some(Passed));
}

#[test]
fn every_test_of_a_name_counts() {
    let results = Results::from_text("passed L::a(1)\nskipped L::a(2)\npassed R::a\n");
    assert_eq!([results.of("a"), results.of("R::a")], [Some(Skipped), Some(Passed)]);
}
