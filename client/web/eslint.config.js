import js from '@eslint/js';
import ts from 'typescript-eslint';

export default ts.config(
  { ignores: ['dist', 'src/generated'] },
  js.configs.recommended,
  ts.configs.strict,
  {
    files: ['src/**/*.ts', 'page/**/*.{ts,tsx}', 'tools/**/*.ts'],
    extends: [ts.configs.recommendedTypeCheckedOnly],
    languageOptions: { parserOptions: { projectService: true } },
    rules: { '@typescript-eslint/explicit-module-boundary-types': 'error' },
  },
);
