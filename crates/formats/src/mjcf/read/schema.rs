//! Reports every element and attribute that the reader does not act on.

use super::{Kind, Spec};
use crate::mjcf::warnings::Warnings;
use crate::text::quoted;
use crate::xml::Element;

/// What an element may hold. Each list is words separated by spaces.
struct Rule {
    /// Attributes that are read, or that cannot change the motion.
    known: &'static [&'static str],
    /// Attributes that change the motion in MuJoCo, unless they are zero, and are not simulated.
    ignored: &'static str,
    /// The context in which its children are judged.
    inside: &'static str,
}

enum Verdict {
    Checked(Rule),
    /// Nothing in it changes the motion.
    Harmless,
    Unsupported(&'static str),
    Unknown,
}

const POSE: &str = "pos quat axisangle xyaxes zaxis euler";
const COMMON: &str = "name class group user";
const SOFTNESS: &str = "solref solimp solmix solreflimit solimplimit solreffriction solimpfriction \
    o_solref o_solimp";
const PASSIVE: &str = "limited range margin stiffness damping armature frictionloss \
    actuatorfrclimited actuatorfrcrange";
const COMPILER: &str = "angle assetdir autolimits balanceinertia boundinertia boundmass conflict \
    convexhull coordinate discardvisual eulerseq fitaabb fusestatic inertiafromgeom \
    inertiagrouprange meshdir passthrough savecanonical savecompiled saveinertial settotalmass \
    strippath texturedir usethread exactmeshinertia";
const OPTION: &str = "timestep gravity wind density viscosity actuatorgroupdisable fricmix magnetic \
    apirate ccd_iterations ccd_tolerance collision cone impratio integrator iterations jacobian \
    ls_iterations ls_tolerance mpr_iterations mpr_tolerance noslip_iterations noslip_tolerance \
    sdf_initpoints sdf_iterations sleep_tolerance solver tolerance";
const FLAG: &str = "actuation clampctrl constraint contact damper equality filterparent \
    frictionloss gravity limit passive spring autoreset diagexact energy eulerdamp fwdinv \
    invdiscrete ipc island midphase multiccd nativeccd override primalnoslip refsafe sensor \
    sensornoise sleep speculative warmstart";
const GEOM: &str = "type size fromto contype conaffinity condim priority friction mass density \
    shellinertia margin gap mesh hfield fitscale material rgba castshadow fluidshape fluidcoef";
const MESH: &str = "file content_type vertex face normal texcoord facetexcoord scale refpos refquat \
    inertia material maxhullvert smoothnormal builtin params";
const ACTUATOR: &str = "joint jointinparent tendon site refsite cranksite slidersite cranklength \
    body gear armature damping ctrllimited ctrlrange forcelimited forcerange actlimited actrange \
    inheritrange lengthrange dyntype gaintype biastype dynprm gainprm biasprm actdim actearly kp \
    kv dampratio timeconst area diameter bias gain range force scale lmin lmax vmax fpmax fvmax \
    tausmooth input interp nsample posrange velrange ffrange imax";
const SENSOR: &str = "cutoff noise nsample interp site joint tendon actuator body camera geom mesh \
    objtype objname reftype refname geom1 geom2 body1 body2 site1 site2 subtree1 subtree2 num data \
    reduce enclosed datatype needstage dim";
const FLEXIBLE: &str = "deformable bodies are not simulated, so it is left out";

fn verdict(context: &str, tag: &str) -> Verdict {
    let rule = |known, ignored, inside| Verdict::Checked(Rule { known, ignored, inside });
    match (context, tag) {
        ("mujoco", "compiler") => rule(&[COMPILER], "alignfree", "compiler"),
        ("mujoco", "option") => rule(&[OPTION, SOFTNESS, "o_friction o_margin"], "", "option"),
        ("mujoco" | "default", "default") => rule(&["class"], "", "default"),
        ("mujoco", "worldbody") => rule(&[], "", "body"),
        ("mujoco", "asset") => rule(&[], "", "asset"),
        ("mujoco", "contact") => rule(&[], "", "contact"),
        ("mujoco", "equality") => rule(&[], "", "equality"),
        ("mujoco", "tendon") => rule(&[], "", "tendon"),
        ("mujoco", "actuator") => rule(&[], "", "actuator"),
        ("mujoco", "keyframe") => rule(&[], "", "keyframe"),
        ("mujoco", "deformable") => rule(&[], "", "deformable"),
        ("mujoco", "sensor") => rule(&[], "", "sensor"),
        // The sensor reader reports the kinds that it does not compute.
        ("sensor", "plugin") => Verdict::Harmless,
        ("sensor", _) => rule(&[COMMON, SENSOR], "delay interval", ""),
        ("mujoco", "size" | "visual" | "statistic" | "custom" | "extension")
        | ("compiler", "lengthrange")
        | ("asset" | "default" | "deformable", "texture" | "material" | "skin")
        | ("body" | "default", "camera" | "light")
        | ("default", "flex") => Verdict::Harmless,
        ("option", "flag") => rule(&[FLAG], "", ""),
        ("asset" | "default", "mesh") => rule(&[COMMON, MESH], "", ""),
        ("asset", "hfield") => rule(&["name file content_type nrow ncol size elevation"], "", ""),
        ("asset", "model") => rule(&["name file content_type"], "", ""),
        ("body", "body") => {
            rule(&[COMMON, POSE, "childclass mocap gravcomp fuse simple sleep"], "", "body")
        }
        ("body", "frame") => rule(&[COMMON, POSE, "childclass"], "", "body"),
        ("body", "replicate") => rule(&["count sep offset euler childclass"], "", "body"),
        ("body", "attach") => rule(&["model body frame prefix"], "", ""),
        ("body", "inertial") => rule(&[POSE, "mass diaginertia fullinertia"], "", ""),
        ("body", "freejoint") => rule(&[COMMON], "align", ""),
        ("body" | "default", "joint") => rule(
            &[
                COMMON,
                SOFTNESS,
                PASSIVE,
                "type pos axis ref springref springdamper actuatorgravcomp",
            ],
            "springyield",
            "",
        ),
        ("body" | "default", "geom") => {
            rule(&[COMMON, POSE, SOFTNESS, GEOM, "adhesion surfacevel"], "", "")
        }
        ("body" | "default", "site") => {
            rule(&[COMMON, POSE, "type size fromto material mesh rgba"], "", "")
        }
        ("body", "flexcomp" | "composite")
        | ("deformable", "flex")
        | ("equality", "flex" | "flexvert" | "flexstrain") => Verdict::Unsupported(FLEXIBLE),
        ("actuator", "plugin") => Verdict::Harmless,
        (_, "plugin") => Verdict::Unsupported("plugins are not run"),
        ("contact" | "default", "pair") => {
            rule(&[COMMON, SOFTNESS, "geom1 geom2 condim friction margin gap adhesion"], "", "")
        }
        ("contact", "exclude") => rule(&["name body1 body2"], "", ""),
        ("default", "equality") => rule(&[SOFTNESS, "active"], "", ""),
        ("equality", "connect" | "weld") => rule(
            &[COMMON, SOFTNESS, "active body1 body2 site1 site2 anchor relpose torquescale"],
            "",
            "",
        ),
        ("equality", "joint" | "tendon") => {
            rule(&[COMMON, SOFTNESS, "active joint1 joint2 tendon1 tendon2 polycoef"], "", "")
        }
        ("default", "tendon") | ("tendon", "fixed" | "spatial") => rule(
            &[COMMON, SOFTNESS, PASSIVE, "springlength material rgba width tensionref"],
            "springyield",
            "path",
        ),
        ("path", "joint") => rule(&["joint coef"], "", ""),
        ("path", "site") => rule(&["site"], "capstan", ""),
        ("path", "geom") => rule(&["geom sidesite"], "capstan turns", ""),
        ("path", "pulley") => rule(&["divisor"], "", ""),
        // The actuator reader reports these, since each keeps its place among the controls.
        ("actuator" | "default", "dcmotor" | "orientation") => Verdict::Harmless,
        ("actuator" | "default", _) if Kind::of_default(tag) == Some(Kind::Actuator) => {
            rule(&[COMMON, ACTUATOR], "delay ki slewmax", "")
        }
        ("keyframe", "key") => rule(&["name time qpos qvel act ctrl mpos mquat"], "plastic", ""),
        _ => Verdict::Unknown,
    }
}

/// Warns of all that is unknown or unsupported in the models, and once of soft constraints.
pub(in crate::mjcf) fn report_unused<'a>(specs: &'a [Spec<'a>], warnings: &mut Warnings<'a>) {
    let mut first_soft = None;
    for spec in specs {
        let inside = |element, context| {
            spec.sources.children(element).into_iter().rev().map(move |child| (child, context))
        };
        let mut pending: Vec<_> = inside(spec.root, "mujoco").collect();
        while let Some((element, context)) = pending.pop() {
            match verdict(context, element.tag()) {
                Verdict::Checked(rule) => {
                    report_attributes(element, &rule, warnings);
                    let has_margin = matches!(element.tag(), "geom" | "pair")
                        && element
                            .number("margin")
                            .is_ok_and(|own| own.is_some_and(|own| own != 0.0));
                    if has_margin || element.attributes().any(|(name, _)| lists(SOFTNESS, name)) {
                        first_soft.get_or_insert(element);
                    }
                    pending.extend(inside(element, rule.inside));
                }
                Verdict::Harmless => {}
                Verdict::Unsupported(_)
                    if element.attributes().count() == 0 && element.descendants().len() == 0 => {}
                Verdict::Unsupported(why) => {
                    warnings.is_partial |= why == FLEXIBLE;
                    warnings.add(element, why);
                }
                Verdict::Unknown => {
                    warnings.add(element, "this element is unknown here, and ignored")
                }
            }
        }
    }
    if let Some(element) = first_soft {
        let note = "note: solref, solimp and margins of contact, here or elsewhere, act only where the \
            softness is set to \"file\", and on equalities to mocap bodies";
        warnings.add(element, note);
    }
}

fn report_attributes<'a>(element: Element<'a>, rule: &Rule, warnings: &mut Warnings<'a>) {
    for (name, value) in element.attributes() {
        if lists(rule.ignored, name) {
            let is_off = |word: &str| matches!(word, "false" | "auto") || word.parse() == Ok(0.0);
            if !value.split_whitespace().all(is_off) {
                warnings.add(element, format!("{name} is not supported, and is ignored"));
            }
        } else if !rule.known.iter().any(|list| lists(list, name)) {
            warnings
                .add(element, format!("the attribute {} is unknown, and ignored", quoted(name)));
        }
    }
}

fn lists(words: &str, word: &str) -> bool {
    words.split(' ').any(|listed| listed == word)
}
