use serde_json::json;

use crate::{read, times};

#[test]
fn a_tables_columns_are_typed_fields_whatever_parts_them() {
    let table = "id,time,status,Took ms,ok,message\n007,2023-06-07 08:09:10,200,1.5,TRUE,\"a \"\"b\"\"\nc\"\n8,2023-06-07 08:09:11,404,,false,d\n";
    for delimiter in [",", ";", "\t", "|"] {
        for title in ["", "Export of shop, 2023\n\n"] {
            let (about, lines) = read(format!("{title}{}", table.replace(',', delimiter)));
            assert_eq!(times(&lines), ["2023-06-07T08:09:10", "2023-06-07T08:09:11"]);
            assert_eq!(
                lines[0].fields,
                json!({"message": "a \"b\"\nc", "id": "007", "status": 200, "Took_ms": 1.5, "ok": true})
            );
            assert_eq!(lines[1].fields, json!({"message": "d", "id": 8, "status": 404, "ok": false}));
            assert_eq!(about.notices, [""; 0]);
        }
    }
}

#[test]
fn a_stray_quote_or_delimiter_loses_no_row() {
    let (_, lines) =
        read("time,tid,msg\n1686125350,7,\"open\n1686125351,8,\"a\"\n1686125352,9,b, c\n1686125353,9,d\n");
    let rows: Vec<_> =
        lines.iter().map(|line| (line.tid.unwrap(), line.fields["message"].as_str().unwrap())).collect();
    assert_eq!(rows, [(7, "\"open"), (8, "a"), (9, "b, c"), (9, "d")]);
}

#[test]
fn rows_with_line_breaks_carry_over_from_block_to_block() {
    let rows = (0..20_000).map(|index| format!("{},\"one\n1686125350,two\"\n", 1_686_125_350 + index));
    let (_, lines) = read(String::from("time,message\n") + &rows.collect::<String>());
    assert_eq!(lines.len(), 20_000);
    assert!(lines.iter().all(|line| line.text == "one\n1686125350,two"));
}

#[test]
fn a_short_last_row_needs_no_newline() {
    assert_eq!(read("message,time\na long one,1686125350\nb,1686125351").1.len(), 2);
}

#[test]
fn a_row_with_no_time_gets_a_notice() {
    let (about, _) = read("time,status\n1686125350,200\nnever,404\n1686125351,200\n");
    assert!(about.notices[0].contains("line 3"));
}

#[test]
fn a_line_of_units_is_passed_over() {
    assert_eq!(read("Report,,\nts,tid,took\ns,-,ms\n1686125350,7.0,5\n").1[0].tid, Some(7));
}

#[test]
fn a_spreadsheets_count_of_days_is_not_taken_for_seconds() {
    let error = crate::open("time,n\n45750.39584,1\n45750.39585,2\n", &Default::default()).err().unwrap();
    assert!(error.cause.contains("`45750.39584` could be seconds or a spreadsheet's"));
}

#[test]
fn pairs_are_typed_fields() {
    let (_, lines) =
        read(r#"ts=2023-06-07T08:09:10Z level=info msg="paid \"a=1\"" took_ms=41, req.id=007 [ratio=0.5]"#);
    let mut fields = lines[0].fields.clone();
    fields.as_object_mut().unwrap().shift_remove("message");
    assert_eq!(
        fields,
        json!({"level": "info", "msg": "paid \"a=1\"", "took_ms": 41, "req.id": "007", "ratio": 0.5})
    );
    assert_eq!(
        read("2023-06-07 08:09:10 GET /a?b=1 c=2,d=-3\n").1[0].fields,
        json!({"message": "GET /a?b=1 c=2,d=-3", "c": 2, "d": -3})
    );
}

#[test]
fn an_object_that_holds_the_stamp_among_other_things_stays_a_field() {
    let (_, lines) = read(r#"{"event":{"time":"2023-06-07T08:09:10Z","took":5},"message":"up"}"#);
    assert_eq!(lines[0].fields["event"]["took"], 5);
    let (_, lines) = read(r#"{"t":{"$date":"2023-06-07T08:09:10Z"},"msg":"up"}"#);
    assert_eq!(lines[0].fields, json!({"message": "up"}));
}
