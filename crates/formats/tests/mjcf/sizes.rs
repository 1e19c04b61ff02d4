//! Very large files load without recursion, and files past the limits are refused at once.

use linkwork_formats::ErrorKind;
use linkwork_formats::mjcf::{self, Options};

use crate::{load, try_load};

#[test]
fn a_hundred_thousand_nested_bodies_need_little_stack() {
    let link =
        "<body pos='0 0 -0.1'><joint type='ball'/><geom size='0.01' contype='0' conaffinity='0'/>";
    let chain =
        format!("<worldbody>{}{}</worldbody>", link.repeat(100_000), "</body>".repeat(100_000));
    let thread = std::thread::Builder::new().stack_size(256 << 10);
    let count = thread.spawn(move || load(&chain).model.joints().len()).unwrap().join().unwrap();
    assert_eq!(count, 100_000);
}

#[test]
fn runaway_copies_and_classes_are_refused() {
    let nested = |open: &str, close: &str, count| open.repeat(count) + &close.repeat(count);
    let classes: String = (0..1000).map(|k| format!("<default class='c{k}'>")).collect();
    for sections in [
        "<worldbody><replicate count='4000000000'><site/></replicate></worldbody>".into(),
        format!("<worldbody>{}</worldbody>", nested("<replicate count='100'>", "</replicate>", 5)),
        format!("<worldbody>{}</worldbody>", nested("<replicate count='1'>", "</replicate>", 1100)),
        "<worldbody><body name='b'><attach body='b' prefix='p'/></body></worldbody>".into(),
        classes + &"</default>".repeat(1000),
        "<asset><hfield name='h' nrow='99999' ncol='99999' size='1 1 1 1'/></asset>\
         <worldbody><geom type='hfield' hfield='h'/></worldbody>"
            .into(),
    ] {
        let error = try_load(&sections).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Limit, "{error}");
    }
}

#[test]
fn a_cycle_of_files_is_an_error() {
    let folder = tempfile::tempdir().unwrap();
    for naming in ["<include file='{}'/>", "<asset><model file='{}'/></asset>"] {
        for (name, next) in [("a.xml", "b.xml"), ("b.xml", "./a.xml")] {
            let text = format!("<mujoco>\n{}</mujoco>", naming.replace("{}", next));
            std::fs::write(folder.path().join(name), text).unwrap();
        }
        let error = mjcf::load(folder.path().join("a.xml"), &Options::default()).unwrap_err();
        assert!(error.cause().contains("cycle"), "{error}");
        assert_eq!((error.file(), error.line()), (Some(&*folder.path().join("b.xml")), Some(2)));
    }
}
