// The page: a link in the address bar becomes a visit to a world.
import { render } from 'preact';
import './style/base.css';
import './style/picture.css';
import './style/toolbar.css';
import './style/panel.css';
import { App } from './ui/app.js';
import { takeLink } from './model/link.js';

render(<App first={takeLink()} />, document.body);
