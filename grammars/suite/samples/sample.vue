<template>
  <!-- {{ gone() }} -->
  <li v-for="row in rows()" :key="idOf(row)" @click="pick">Ünï: {{ label(row) }}</li>
</template>
<script setup lang="ts" generic="T extends Box<Row>">
import { showPrice } from './price';
function label(row: T) { return showPrice(3); }
</script>
<style>a { color: rgb(0, 0, 0) }</style>
