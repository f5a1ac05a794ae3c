"""A program for each language that is cut by patterns of its own. Marks show the lines of `fire_kiln`."""

from typing import NamedTuple


class Program(NamedTuple):
    language: str
    heading: str
    marked: str

    @property
    def text(self):
        return self.marked.replace("«", "").replace("»", "")

    @property
    def span(self):
        return tuple(self.marked.partition(mark)[0].count("\n") + 1 for mark in "«»")


_SCRIPT = """import { ref } from "vue"
const heat = ref<number>(0)

«// Heats.
async function fire_kiln(to: number): Promise<void> {
  heat.value = to
}»

function rest() {
}
</script>
"""
PROGRAMS = {
    "Kiln.kt": Program(
        "kotlin",
        "Kiln.fire_kiln",
        """package pots

class Kiln(val size: Int) {
    val heat = 0
    fun cool() {
    }

    «/**
     Heats.
     */
    @Throws(
        Cracked::class,
    )
    suspend fun <T> List<T>.fire_kiln() {
        val glaze = "${heat}"
    }»

    companion object {
        fun rest() {
        }
    }
}
""",
    ),
    "Kiln.swift": Program(
        "swift",
        "Kiln.fire_kiln",
        """struct Kiln {
    init(size: Int) {
    }
}

extension Kiln: Hot {
    «/// Heats.
    @MainActor
    static func fire_kiln<T>(to heat: T) async throws -> Int {
        let glaze = 1
    }»

    var rest: Int {
        0
    }
}
""",
    ),
    "Kiln.scala": Program(
        "scala",
        "Kiln.fire_kiln",
        """object Kiln:
  val heat = 0

  «/** Heats. */
  @tailrec
  def fire_kiln(to: Int): Int =
    val glaze = 1
    glaze + to»

  def rest(): Unit =
    ()
""",
    ),
    "kiln.dart": Program(
        "dart",
        "Kiln.fire_kiln",
        """class Kiln extends Oven {
  const Kiln.small({super.key});

  «/// Heats.
  @override
  Future<void> fire_kiln(int to) async {
    final glaze = 1;
  }»

  int get rest {
    return 0;
  }
}
""",
    ),
    "kiln.ex": Program(
        "elixir",
        "Pots.Kiln.fire_kiln",
        '''defmodule Pots.Kiln do
  @moduledoc "An oven."

  «@doc """
  Heats.

  Slowly.
  """
  @spec fire_kiln(integer) :: :ok

  def fire_kiln(0), do: :ok

  def fire_kiln(to) when to > 0 do
    Enum.each([to], fn glaze -> glaze end)
  end»

  defp rest do
    :ok
  end
end
''',
    ),
    "kiln.lua": Program(
        "lua",
        "Kiln.fire_kiln",
        """local Kiln = {}

«--[[
Heats.
]]
---@param to number
function Kiln:fire_kiln(to)
  local glaze = 1
end»

Kiln.rest = function()
end
""",
    ),
    "kiln.zig": Program(
        "zig",
        "Kiln.fire_kiln",
        """const glaze = @import("glaze");

pub const Kiln = struct {
    heat: u32,

    «/// Heats.
    pub fn fire_kiln(self: *Kiln) !void {
        const glaze = 1;
    }»
    fn rest() void {
    }
};
""",
    ),
    "bin/kiln": Program(
        "shell",
        "fire_kiln",
        """#!/usr/bin/env bash
cool() { echo "${1}"; }

«# Heats.
function fire_kiln {
  cat <<-'END'
glaze() {
}
END
  { echo {\U0010ffff; }
}»

rest()
(
  cd /
)
""",
    ),
    "kiln.fish": Program(
        "shell",
        "fire_kiln",
        "set a 1\n«function fire_kiln -d Heats\n  if true\n  end\nend»\nfunction rest\nend\n",
    ),
    "kiln.sql": Program(
        "sql",
        "pots.fire_kiln",
        """/*
CREATE TABLE glaze (id int);
*/
INSERT INTO notes VALUES ('it''s; CREATE TABLE glaze (id int);', 'C:\\');

«-- Heats.

CREATE OR REPLACE FUNCTION pots."fire_kiln"() RETURNS trigger AS $body$
BEGIN
CREATE TABLE glaze (id int);
END;
$body$ LANGUAGE plpgsql;»
GRANT ALL ON notes TO potter;
create unique index if not exists rest on notes (id);
""",
    ),
    "mysql.sql": Program(
        "sql",
        "fire_kiln",
        """DELIMITER $$
«CREATE DEFINER=`potter`@`%` PROCEDURE `fire_kiln`(IN heat INT)
BEGIN
  IF heat > 0 THEN
    CREATE TEMPORARY TABLE glaze (id int);
  END IF;
END $$»
CREATE VIEW rest AS SELECT 1 $$
""",
    ),
    "oracle.sql": Program(
        "sql",
        "kilns.fire_kiln",
        """CREATE PACKAGE BODY kilns AS
  «PROCEDURE fire_kiln IS
    heat NUMBER;
  BEGIN
    NULL;
  END;»
  FUNCTION rest RETURN NUMBER IS
  BEGIN RETURN 0; END;
END;
/
""",
    ),
    "kiln.tf": Program(
        "terraform",
        "aws_s3_bucket.fire_kiln",
        """locals {
  rest = 1
}

«# Heats.
resource "aws_s3_bucket" "fire_kiln" {
  dynamic "glaze" {
  }
}»

data "aws_region" "here" {}
""",
    ),
    "Kiln.vue": Program(
        "vue",
        "fire_kiln",
        "<template>\n  <template v-if='a > 1'>\n  </template>\n  <script>function glaze() {}</script>\n</template>\n"
        f'<script setup lang="ts" generic="T extends Map<K, V>">\n{_SCRIPT}<style>\np {{}}\n</style>\n',
    ),
    "Kiln.svelte": Program(
        "svelte",
        "fire_kiln",
        f'<!--\n<script>function glaze() {{}}</script>\n-->\n<script lang="ts">\n{_SCRIPT}\n<p>\n  {{heat}}\n</p>\n',
    ),
}
