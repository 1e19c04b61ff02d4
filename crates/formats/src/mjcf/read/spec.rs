//! One model's sections, settings, classes and assets. Each attached model has its own.

use std::collections::HashMap;
use std::path::Path;

use super::defaults::Defaults;
use super::sources::{folder_of, portable};
use super::{Attributes, Compiler, Kind, Sources};
use crate::Result;
use crate::text::quoted;
use crate::xml::Element;

pub(in crate::mjcf) struct Spec<'a> {
    pub sources: &'a Sources,
    pub root: Element<'a>,
    pub compiler: Compiler,
    pub(super) defaults: Defaults<'a>,
    sections: HashMap<&'a str, Vec<Element<'a>>>,
    /// By tag and name.
    assets: HashMap<(&'a str, String), Element<'a>>,
}

impl<'a> Spec<'a> {
    /// Every model of the sources, the main one first.
    pub fn read_all(sources: &'a Sources) -> Result<Vec<Self>> {
        sources.models().map(|root| Self::read(sources, root)).collect()
    }

    fn read(sources: &'a Sources, root: Element<'a>) -> Result<Self> {
        let mut sections = HashMap::<_, Vec<_>>::new();
        for section in sources.children(root) {
            sections.entry(section.tag()).or_default().push(section);
        }
        let tagged = |tag| sections.get(tag).map_or(&[][..], Vec::as_slice);
        let compiler = Compiler::read(merged(root, tagged("compiler")), folder_of(root))?;
        let defaults = Defaults::read(sources, tagged("default"))?;
        let mut spec = Self { sources, root, compiler, defaults, sections, assets: HashMap::new() };
        for asset in spec.entries("asset") {
            if matches!(asset.tag(), "mesh" | "hfield" | "material" | "model") {
                let name = spec.asset_name(asset);
                let repeated = spec.assets.insert((asset.tag(), name.clone()), asset).is_some();
                if repeated && !name.is_empty() && asset.tag() != "material" {
                    return Err(asset.invalid(format!("the name {} is used twice", quoted(&name))));
                }
            }
        }
        Ok(spec)
    }

    /// An asset without a name takes its model's, or its file's without the ending.
    fn asset_name(&self, asset: Element<'a>) -> String {
        let model = || self.sources.target(asset)?.attribute("model");
        let stem = |file| Some(Path::file_stem(&portable(file))?.to_string_lossy().into_owned());
        let name = Attributes::from(asset).reference("name").or_else(model).map(str::to_owned);
        name.or_else(|| stem(asset.attribute("file")?)).unwrap_or_default()
    }

    pub fn sections(&self, tag: &str) -> &[Element<'a>] {
        self.sections.get(tag).map_or(&[], Vec::as_slice)
    }

    /// The children of every section with this tag.
    pub fn entries(&self, tag: &str) -> Vec<Element<'a>> {
        self.sections(tag).iter().flat_map(|&section| self.sources.children(section)).collect()
    }

    /// The attributes of every section with this tag, later ones overriding earlier ones.
    pub fn settings(&'a self, tag: &str) -> Attributes<'a> {
        merged(self.root, self.sections(tag))
    }

    /// An element outside the body tree, with its class's defaults.
    pub fn with_defaults(&'a self, element: Element<'a>, kind: Kind) -> Result<Attributes<'a>> {
        self.defaults.apply(element, kind, "main")
    }

    /// The asset that the attribute `tag` of `user` names, if it names one.
    pub fn asset(&self, user: Attributes<'a>, tag: &'a str) -> Result<Option<Element<'a>>> {
        let Some(name) = user.reference(tag) else { return Ok(None) };
        match self.assets.get(&(tag, name.to_owned())) {
            Some(&asset) => Ok(Some(asset)),
            None => {
                Err(user.invalid(tag, format_args!("{} is not among the assets", quoted(name))))
            }
        }
    }
}

fn merged<'a>(root: Element<'a>, sections: &'a [Element<'a>]) -> Attributes<'a> {
    match sections.split_last() {
        Some((&element, defaults)) => Attributes { element, defaults },
        None => root.into(),
    }
}
