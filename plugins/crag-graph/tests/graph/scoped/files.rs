//! Components, dialects and scripts.

use crate::support::Tree;

#[test]
fn a_components_script_and_markup_are_code() {
    Tree::new(
        r#"--- price.ts
export function inScript() {}
export function inMarkup() {}
export function inComment() {}
--- A.vue
<template><b :title="inMarkup()"><!-- {{ inComment() }} --></b></template>
<script setup lang="ts">
import { inScript, inMarkup, inComment } from './price';
function label() { inScript(); }
</script>
--- B.svelte
<script>import { inMarkup } from './price';</script>
<p>{inMarkup()}</p>
"#,
    )
    .called_by("inScript", "label@A.vue")
    .called_by("inMarkup", "A.vue@A.vue B.svelte@B.svelte")
    .called_by("inComment", "");
}

#[test]
fn dialects_of_c_call_c() {
    Tree::new(
        "--- util.c
void tick(void) {}
--- a.cu
__global__ void kernel() {}
void launch() { kernel<<<1, 2>>>(); tick(); }
--- b.ino
void loop() { tick(); }
--- c.m
#import <Foundation/Foundation.h>
@implementation Clock
- (void)step { tick(); }
- (void)run { [self step]; }
@end
--- matlab.m
function y = tick(x)
end
",
    )
    .called_by("kernel", "launch@a.cu")
    .called_by("Clock.step", "Clock.run@c.m")
    .called_by("tick", "launch@a.cu loop@b.ino Clock.step@c.m");
}

#[test]
fn a_script_names_its_language_on_its_first_line() {
    let tree = Tree::new(
        "--- ops/lib.sh
stamp() { date; }
--- ops/rotate.py
def rotate(): pass
--- ops/deploy
#!/bin/bash -e
. ./lib.sh
deploy() { echo \"$(stamp)\"; }
",
    );
    tree.called_by("stamp", "deploy@ops/deploy");
    for first in ["#!/usr/bin/python3.12\n", "\u{feff}#! /usr/bin/env -S python3 -u\r\n"] {
        tree.write(
            "ops/nightly",
            &format!("{first}from rotate import rotate\ndef main(): rotate()\n"),
        );
        tree.called_by("rotate", "main@ops/nightly");
    }
    tree.remove("ops/nightly");
    tree.called_by("rotate", "");
}
