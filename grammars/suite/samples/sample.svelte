<script>
  import { load } from './rows';
  function pick() { load(); }
</script>
{#each sorted(rows) as row, i (row.id)}
  <button on:click={pick} title={`${hint({ i })}`}>{label(row)}</button>
{/each}
{#if isEmpty()}none{:else}some{/if}
